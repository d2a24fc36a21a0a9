// Package chart installs the chart, unchanged, with the real helm and with clusterctl's code. It
// stops Cluster API and topopatch, so it has a management cluster of its own and its tests take turns.
//
// What a cluster with nodes would add is stood in for: cert-manager's controllers, the kubelet and
// the Service's address.
package chart

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const (
	namespace   = "topopatch-system"
	certManager = "github.com/cert-manager/cert-manager@v1.19.1"
	core        = "cluster.x-k8s.io/v1beta2"
)

var (
	servers *process.Group
	network = &services{}

	extensionConfig = named("runtime.cluster.x-k8s.io/v1beta2", "ExtensionConfig", "", "topopatch")
	webhookConfigs  = object.List{
		named("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", "topopatch"),
		named("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "topopatch"),
	}
)

func TestMain(m *testing.M) {
	proxy := httptest.NewServer(network)
	// Go sends nothing for loopback through a proxy, which leaves only the calls to Services.
	harness.Env = []string{"HTTPS_PROXY=" + proxy.URL, "NO_PROXY=localhost"}
	os.Exit(harness.MainWith(m, prepare))
}

func prepare(ctx context.Context, group *process.Group) error {
	// Pods get only what their Deployment says.
	servers, group.Env = group, nil
	module, err := capi.ModuleDir(certManager)
	if err != nil {
		return err
	}
	crds := filepath.Join(module, "deploy/crds/cert-manager.io_")
	for _, file := range []string{crds + "certificates.yaml", crds + "issuers.yaml", "testdata/cluster.yaml"} {
		objects, err := object.ReadFile(file)
		if err != nil {
			return err
		}
		for _, o := range objects {
			if err := harness.Server.Client.Create(ctx, o.Unstructured()); err != nil {
				return err
			}
		}
	}
	return group.Wait(time.Minute, func(context.Context) error {
		_, err := list(ctx, "monitoring.coreos.com/v1", "ServiceMonitor")
		return err
	})
}

// must takes a function's results, and ends the test on its error: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, condition func(context.Context) error) {
	t.Helper()
	check(t, servers.Wait(3*time.Minute, condition))
}

func named(apiVersion, kind, namespace, name string) object.Object {
	return object.Object{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name}}
}

func get(ctx context.Context, o object.Object) (object.Object, error) {
	live := o.Unstructured()
	err := harness.Server.Client.Get(ctx, client.ObjectKeyFromObject(live), live)
	return live.Object, err
}

func list(ctx context.Context, apiVersion, kind string) (object.List, error) {
	live := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	err := harness.Server.Client.List(ctx, live, client.InNamespace(namespace))
	var objects object.List
	for _, item := range live.Items {
		objects = append(objects, item.Object)
	}
	return objects, err
}

func mergePatch(t *testing.T, o object.Object, body string) error {
	return harness.Server.Client.Patch(t.Context(), o.Unstructured(), client.RawPatch(types.MergePatchType, []byte(body)))
}

func expectGone(t *testing.T, objects ...object.Object) {
	t.Helper()
	for _, o := range objects {
		if _, err := get(t.Context(), o); !apierrors.IsNotFound(err) {
			t.Errorf("%s is still there (%v)", o.ID(), err)
		}
	}
}

func awaitDiscovered(t *testing.T, status string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		config, err := get(ctx, extensionConfig)
		if got := config.At("status.conditions[Discovered]"); err == nil && got.Text("status") != status {
			return fmt.Errorf("want Discovered to be %s, got %v", status, got)
		}
		return err
	})
}

// runHelm runs helm against the management cluster.
func runHelm(t *testing.T, args ...string) string {
	t.Helper()
	return string(must(helm.Run(append(args, "--kubeconfig", harness.Server.Kubeconfig, "--namespace", namespace)...))(t))
}

// coreManager returns the latest process of Cluster API's core manager.
func coreManager() *process.Process {
	all := servers.Processes()
	slices.Reverse(all)
	return all[slices.IndexFunc(all, func(p *process.Process) bool { return p.Name == "capi-core" })]
}
