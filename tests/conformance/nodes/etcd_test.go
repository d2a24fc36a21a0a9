package nodes

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/process"
)

func newGroup(t *testing.T) *process.Group {
	group := &process.Group{Dir: t.TempDir()}
	t.Cleanup(group.Stop)
	return group
}

func TestEtcdStartsWithOurArguments(t *testing.T) {
	t.Parallel()
	// conda-forge's etcd is older than the argument tls-min-version, and go.mod's is current.
	current := strings.TrimSpace(string(output(t, exec.Command("go", "tool", "-n", "go.etcd.io/etcd/server/v3"))))
	for _, binary := range []string{asset("etcd"), current} {
		version := strings.Fields(string(output(t, exec.Command(binary, "--version"))))[2]
		t.Run(version, func(t *testing.T) {
			d := hardened(t, "v1beta2")
			d.config.Set("etcd.image.tag", version+"-0")
			group := newGroup(t)
			certificate, err := apiserver.NewCertificate(group.Dir)
			must(t, err)
			port, err := process.FreePort()
			must(t, err)
			// This listener has the TLS settings of the one for clients.
			url := fmt.Sprint("https://127.0.0.1:", port)
			args := []string{"--listen-metrics-urls=" + url, "--cert-file=" + certificate.CertFile, "--key-file=" + certificate.KeyFile}
			for _, arg := range d.render(t).ClusterConfiguration.Etcd.Local.ExtraArgs {
				args = append(args, "--"+arg.Name+"="+*arg.Value)
			}
			_, err = apiserver.StartEtcd(group, binary, args...)
			must(t, err)

			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(certificate.CABundle)
			offering := func(suite uint16) *http.Client {
				config := &tls.Config{RootCAs: roots, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}}
				return &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
			}
			must(t, group.WaitHTTP(offering(tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256), url+"/health"))
			// etcd accepts this one by default.
			_, err = offering(tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA).Get(url + "/health")
			if err == nil || !strings.Contains(err.Error(), "handshake failure") {
				t.Errorf("a CBC suite got %v, want a handshake failure", err)
			}
		})
	}
}
