package recovery

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// failBeforeClusterCreate has Cluster API call topopatch through a proxy that refuses that hook,
// until the test ends.
func (d *deployment) failBeforeClusterCreate(t *testing.T) {
	direct := &url.URL{Scheme: "https", Host: d.Address}
	forward := httputil.NewSingleHostReverseProxy(direct)
	var err error
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(d.server.Config))
	check(t, err)
	var refusals atomic.Int32
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "beforeclustercreate") {
			refusals.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	certificate, err := tls.LoadX509KeyPair(d.server.Certificate.CertFile, d.server.Certificate.KeyFile)
	check(t, err)
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	proxy.StartTLS()

	d.pointAt(t, proxy.URL)
	t.Cleanup(func() {
		d.pointAt(t, direct.String())
		proxy.Close()
		if refusals.Load() == 0 {
			t.Error("Cluster API did not call the proxy")
		}
	})
}

// pointAt changes the ExtensionConfig's URL, and waits until Cluster API has taken it up.
func (d *deployment) pointAt(t *testing.T, address string) {
	config := named("runtime.cluster.x-k8s.io/v1beta2", "ExtensionConfig", "topopatch").Unstructured()
	patch, err := json.Marshal(object.Object{"spec": object.Object{"clientConfig": object.Object{"url": address}}})
	check(t, err)
	check(t, d.server.Client.Patch(context.Background(), config, client.RawPatch(types.MergePatchType, patch)))
	check(t, d.group.Wait(patience, func(ctx context.Context) error {
		err := d.server.Client.Get(ctx, client.ObjectKeyFromObject(config), config)
		_, stale := harness.CurrentCondition(config.Object, "Discovered")
		return errors.Join(err, stale)
	}))
}
