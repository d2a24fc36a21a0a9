package replicas

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const testdata = "tests/conformance/replicas/testdata/"

// plane is a management cluster with no controller but topopatch, whose requests it audits.
type plane struct {
	*apiserver.Server
	t            *testing.T
	group        *process.Group
	installation *harness.Installation
}

func newPlane(t *testing.T) *plane {
	p := &plane{t: t, group: &process.Group{Dir: t.TempDir()}}
	t.Cleanup(p.group.Stop)
	var err error
	p.Server, err = apiserver.Start(p.group, os.Getenv("KUBEBUILDER_ASSETS"),
		"--audit-policy-file="+filepath.Join(harness.Root(), testdata, "audit.yaml"),
		"--audit-log-path="+p.group.Path("audit.log"))
	p.must(err)
	p.must(capi.InstallCRDs(t.Context(), p.group, p.Server,
		"sigs.k8s.io/cluster-api", "github.com/nutanix-cloud-native/cluster-api-provider-nutanix"))
	p.installation, err = harness.Install(t.Context(), p.group, p.Server)
	p.must(err)
	return p
}

func (p *plane) must(err error) {
	p.t.Helper()
	if err != nil {
		for _, server := range p.group.Processes() {
			p.t.Logf("%s:\n%s", server.Name, server.Tail(5, ""))
		}
		p.t.Fatal(err)
	}
}

func (p *plane) eventually(check func(context.Context) error) {
	p.t.Helper()
	p.must(p.group.Wait(2*time.Minute, check))
}

func (p *plane) create(objects ...object.Object) {
	p.t.Helper()
	for _, o := range objects {
		u := o.Unstructured()
		u.SetNamespace("default")
		p.must(p.Client.Create(p.t.Context(), u))
	}
}

// await waits until an object exists and has a value at a path.
func (p *plane) await(apiVersion, kind, name, path string) object.Object {
	p.t.Helper()
	live := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	p.eventually(func(ctx context.Context) error {
		err := p.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, live)
		if _, found := object.Object(live.Object).Get(path); err == nil && !found {
			return fmt.Errorf("%s %s has no %s", kind, name, path)
		}
		return err
	})
	return live.Object
}

// startReplica returns once the replica answers Discovery. The Lease names it by `name`.
func (p *plane) startReplica(name string) *process.Process {
	p.t.Helper()
	port, err := process.FreePort()
	p.must(err)
	replica, err := p.installation.StartAt(fmt.Sprint("127.0.0.1:", port), name)
	p.must(err)
	return replica
}

// requests returns topopatch's successful requests so far, each as "verb resource name".
func (p *plane) requests() []string {
	log, err := os.ReadFile(p.group.Path("audit.log"))
	p.must(err)
	var requests []string
	for line := range strings.Lines(string(log)) {
		var event struct {
			Verb           string
			ObjectRef      struct{ Resource, Subresource, Name string }
			ResponseStatus struct{ Code int }
		}
		// The last line may be half written.
		if json.Unmarshal([]byte(line), &event) == nil && event.ResponseStatus.Code < 300 {
			requests = append(requests, event.Verb+" "+path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)+" "+event.ObjectRef.Name)
		}
	}
	return requests
}

// duringFirstConfigMap calls act while the API server holds the first write of a ConfigMap.
func (p *plane) duringFirstConfigMap(act func()) {
	p.t.Helper()
	var isCalled, hasActed atomic.Bool
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review object.Object
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		isCalled.Store(true)
		if review.At("request")["dryRun"] != true && !hasActed.Swap(true) {
			act()
		}
		review["response"] = map[string]any{"uid": review.Text("request.uid"), "allowed": true}
		_ = json.NewEncoder(w).Encode(review) // The API server may have hung up.
	}))
	p.t.Cleanup(webhook.Close)
	ca, err := certutil.EncodeCertificates(webhook.Certificate())
	p.must(err)
	config := harness.Parse(p.t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: pause}
webhooks:
- name: pause.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]`)[0]
	config.Set("webhooks[pause.example.com].clientConfig", map[string]any{"url": webhook.URL, "caBundle": ca})
	p.create(config)
	p.eventually(func(ctx context.Context) error {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "probe"}}
		if err := p.Client.Create(ctx, probe, client.DryRunAll); err != nil || !isCalled.Load() {
			return fmt.Errorf("the webhook is not in force (%v)", err)
		}
		return nil
	})
}
