//go:build boot && slow

package boot

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/issuer"
	"topopatch/tests/conformance/internal/object"
)

// token would not survive being pasted into YAML or Jinja.
const token = " {{ a }}\r\n\x1b é"

func TestTheProductionExampleBoots(t *testing.T) {
	provider := issuer.New(t)
	provider.URL = "https://" + site.Gateway + ":8443"
	c := newCluster(t, "production", map[string]string{"OIDC_ISSUER_URL": provider.URL})
	isLoginAudited := c.serveIssuerAndAudit(provider)
	c.addSecret("agents", map[string]string{"token": token, "audit": fmt.Sprintf(
		"{clusters: [{name: a, cluster: {server: %s/audit, insecure-skip-tls-verify: true}}], contexts: [{name: a, context: {cluster: a}}], current-context: a}", provider.URL)})
	c.object.Set(clusterConfig+".controlPlane.oidc.certificateAuthority", string(c.PrivateCA.PEM))
	c.object.Set(workerConfig+".trustedCAs", append(c.object.Texts(workerConfig+".trustedCAs"), string(c.PrivateCA.PEM)))
	// A node shares the host's kernel, and may not load a module into it.
	modprobe := object.Object{"path": "/usr/sbin/modprobe", "permissions": "0755", "content": "#!/bin/sh\necho \"$@\" >>/run/modprobe\n"}
	c.object.Set(workerConfig+".files", append(c.object.Items(workerConfig+".files"), modprobe))
	go c.approveControlPlane()
	c.boot(3)
	controlPlane, worker := c.node(""), c.node("md-0")

	t.Run("a token of the issuer logs in, and the audit server hears of it", func(t *testing.T) {
		endpoint := c.kubectl("config", "view", "-o=jsonpath={.clusters[0].cluster.server}")
		c.await("a login", func() error {
			said, err := controlPlane.Run(fmt.Sprintf("curl -sS --fail --cacert /etc/kubernetes/pki/ca.crt --oauth2-bearer %s --json '{}' %s/apis/authentication.k8s.io/v1/selfsubjectreviews",
				provider.Token(map[string]any{"groups": []string{"ops"}}), endpoint))
			if err == nil {
				harness.Equal(t, harness.Parse(t, said)[0], "status.userInfo.username", "ann@example.com")
				harness.Contains(t, said, `"oidc:ops"`)
			}
			return err
		})
		c.await("an audit event", func() error {
			if !isLoginAudited.Load() {
				return errors.New("none has come")
			}
			return nil
		})
		harness.Contains(t, run(t, controlPlane, "grep ann@example.com "+auditLog), `"level":"Metadata"`)
	})
	t.Run("each Node has its labels, and poolConfig is merged over workerConfig", func(t *testing.T) {
		const labels = `-o=jsonpath={.metadata.labels.example\.com/tier} {.metadata.labels.example\.com/site}`
		for pool, want := range map[string]string{"": "control-plane", "md-0": "general ams", "gpu": "gpu ams"} {
			expect(t, "the labels in "+pool, c.kubectl("get", "node", c.node(pool).Name, labels), want)
		}
		expect(t, "the Node with the role", c.kubectl("get", "nodes", "-o=name", "-l=node-role.kubernetes.io/gpu"), "node/"+c.node("gpu").Name)
	})
	t.Run("the files are there byte for byte, and the commands ran", func(t *testing.T) {
		for path, want := range map[string]string{"alert.tmpl": "{{ .Node }} is down.\n", "token": token} {
			expect(t, path, run(t, worker, "od -An -v -tx1 /etc/agent/"+path+" | tr -d ' \\n'"), fmt.Sprintf("%x", want))
		}
		expect(t, "the modes", run(t, worker, "stat -c %a /etc/agent/*"), "644\n600")
		run(t, worker, "test -s /var/lib/agent/joined")
	})
	t.Run("the sysctl is set, and systemd would set it at the next boot", func(t *testing.T) {
		const name = "net.ipv4.tcp_keepalive_time"
		expect(t, name, run(t, worker, "sysctl --values "+name), "600")
		expect(t, name, run(t, worker, "sysctl -q "+name+"=1; /usr/lib/systemd/systemd-sysctl --prefix="+name+"; sysctl --values "+name), "600")
		harness.Contains(t, run(t, worker, "cat /run/modprobe /etc/modules-load.d/topopatch.conf"), "-a nvme-tcp\n", "\nnvme-tcp")
	})
	t.Run("only the workers trust the CA", func(t *testing.T) {
		harness.Contains(t, run(t, worker, "curl -sS "+provider.URL+"/keys"), "RS256")
		_, err := controlPlane.Run("curl -sS " + provider.URL + "/keys")
		harness.Contains(t, fmt.Sprint(err), "SSL certificate")
	})
	t.Run("every component runs with its flags and the gate", func(t *testing.T) {
		for program, flags := range map[string][]string{
			"kube-apiserver":          {"--event-ttl=6h", "--enable-admission-plugins=NodeRestriction,DenyServiceExternalIPs", "--audit-log-maxage=90", "ImageVolume=true"},
			"kube-controller-manager": {"--node-monitor-grace-period=60s", "ImageVolume=true"},
			"kube-scheduler":          {"--v=2", "ImageVolume=true"},
			"etcd":                    {"--quota-backend-bytes=8589934592"},
		} {
			harness.Contains(t, run(t, controlPlane, "cat /etc/kubernetes/manifests/"+program+".yaml"), flags...)
			c.kubectl("wait", "--for=condition=Ready", "--namespace=kube-system", "pod/"+program+"-"+controlPlane.Name)
		}
	})
	t.Run("a kubelet serves once its certificate is approved", func(t *testing.T) {
		_, err := c.tryKubectl("get", "--raw", "/api/v1/nodes/"+worker.Name+"/proxy/configz")
		harness.Contains(t, fmt.Sprint(err), "tls")
		requests := c.kubectl("get", "csr", "-o=name", "--field-selector=spec.signerName=kubernetes.io/kubelet-serving")
		c.kubectl(append([]string{"certificate", "approve"}, strings.Fields(requests)...)...)
		kubelet := c.kubelet(t, worker)
		harness.Equal(t, kubelet, "featureGates.ImageVolume", "true")
		harness.Equal(t, kubelet, "allowedUnsafeSysctls", "[net.core.somaxconn]")
	})
}

// serveIssuerAndAudit returns whether an audit event has named the issuer's user.
func (c *cluster) serveIssuerAndAudit(provider *issuer.Issuer) *atomic.Bool {
	var isNamed atomic.Bool
	routes := http.NewServeMux()
	routes.Handle("/", provider)
	routes.HandleFunc("/audit", func(_ http.ResponseWriter, request *http.Request) {
		if events, _ := io.ReadAll(request.Body); strings.Contains(string(events), "ann@example.com") {
			isNamed.Store(true)
		}
	})
	pair, err := tls.X509KeyPair(c.PrivateCA.Issue())
	must(c.t, err)
	listener, err := tls.Listen("tcp", strings.TrimPrefix(provider.URL, "https://"), &tls.Config{Certificates: []tls.Certificate{pair}})
	must(c.t, err)
	server := &http.Server{Handler: routes, ErrorLog: log.New(io.Discard, "", 0)}
	c.t.Cleanup(func() { server.Close() })
	go server.Serve(listener)
	return &isNamed
}

// approveControlPlane stands in for an approver until the control plane's kubelet has its certificate,
// without which Cluster API cannot check etcd.
func (c *cluster) approveControlPlane() {
	own := *c
	own.kubeconfig = harness.Kept(c.ns.Name + ".approver")
	for ; c.t.Context().Err() == nil; time.Sleep(time.Second) {
		kubeconfig, err := c.SecretValue(c.t.Context(), c.object.Name()+"-kubeconfig")
		if err != nil || os.WriteFile(own.kubeconfig, []byte(kubeconfig), 0o600) != nil {
			continue
		}
		requests, _ := own.tryKubectl("get", "csr", "--no-headers", "--field-selector=spec.signerName=kubernetes.io/kubelet-serving")
		for request := range strings.Lines(requests) {
			if strings.Contains(request, "-md-0-") || strings.Contains(request, "-gpu-") {
				continue
			}
			if _, err := own.tryKubectl("certificate", "approve", strings.Fields(request)[0]); err == nil {
				return
			}
		}
	}
}
