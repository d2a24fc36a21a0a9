package containerd

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"topopatch/tests/conformance/internal/apiserver"
)

const (
	username = "robot"
	password = `a"b\n\"c: $HOME %s {{é}} <*\`
)

// registry serves images over HTTPS on loopback, under a CA of its own.
type registry struct {
	host, ca string
	// served counts the successful answers.
	served atomic.Int32
	// hasHeardPassword is set by any request with the login.
	hasHeardPassword atomic.Bool
}

// newRegistry has an image with the tag v1 in each repository. The image holds two credential
// providers, each of which is a file with its own name in it.
func newRegistry(t *testing.T, needsLogin bool, repositories ...string) *registry {
	t.Helper()
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, name := range []string{"dynamic-credential-provider", "static-credential-provider"} {
		must(t, archive.WriteHeader(&tar.Header{Name: "opt/image-credential-provider/bin/" + name, Mode: 0o755, Size: int64(len(name))}))
		_, err := archive.Write([]byte(name))
		must(t, err)
	}
	must(t, archive.Close())
	config := fmt.Sprintf(`{"os":"linux","architecture":%q,"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer.String()))
	describe := func(kind, blob string) string {
		return fmt.Sprintf(`{"mediaType":"application/vnd.oci.image.%s","digest":%q,"size":%d}`, kind, digest(blob), len(blob))
	}
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
		manifestType, describe("config.v1+json", config), describe("layer.v1.tar", layer.String()))

	content := map[string]string{}
	for _, repository := range repositories {
		content["/v2/"+repository+"/manifests/v1"] = manifest
		content["/v2/"+repository+"/manifests/"+digest(manifest)] = manifest
		for _, blob := range []string{config, layer.String()} {
			content["/v2/"+repository+"/blobs/"+digest(blob)] = blob
		}
	}

	r := &registry{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, found := content[request.URL.Path]
		user, secret, _ := request.BasicAuth()
		if secret == password {
			r.hasHeardPassword.Store(true)
		}
		if needsLogin && (user != username || secret != password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
		} else {
			r.served.Add(1)
			w.Header().Set("Content-Type", manifestType)
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			w.Header().Set("Docker-Content-Digest", digest(body))
			fmt.Fprint(w, body)
		}
	}))
	certificate, err := apiserver.NewCertificate(t.TempDir())
	must(t, err)
	pair, err := tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile)
	must(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	r.host, r.ca = server.Listener.Addr().String(), string(certificate.CABundle)
	return r
}

// entry is the value of a registry variable for it.
func (r *registry) entry(path, secret string) string {
	return fmt.Sprintf(`{url: "https://%s%s", credentials: {secretRef: {name: %s}}}`, r.host, path, secret)
}

func digest(content string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
}
