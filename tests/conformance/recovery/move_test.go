package recovery

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

func TestClusterctlMovesTheKey(t *testing.T) {
	group := &process.Group{Dir: t.TempDir()}
	t.Cleanup(group.Stop)
	target, err := apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS"))
	check(t, err)
	_, err = capi.Install(t.Context(), group, target, os.Getenv("CAPI_MANAGERS"))
	check(t, err)
	_, err = deploy(t.Context(), group, target)
	check(t, err)
	settings := filepath.Join(t.TempDir(), "clusterctl.yaml")
	check(t, os.WriteFile(settings, nil, 0o600))
	for _, server := range []*apiserver.Server{harness.Server, target} {
		check(t, capi.RegisterWithClusterctl(t.Context(), server, settings))
	}

	ns, cluster := setUp(t)
	cluster.Delete("spec.topology.workers")
	withCCM(ns, cluster)
	want := run(ns, cluster)
	before := ns.Reconciled(cluster)
	ns.WaitFor(ccmSet, harness.Has("spec"))
	reportProvisioned(t, ns, before)

	ctl, err := clusterctl.New(t.Context(), settings)
	check(t, err)
	check(t, ctl.Move(t.Context(), clusterctl.MoveOptions{
		FromKubeconfig: clusterctl.Kubeconfig{Path: harness.Server.Kubeconfig},
		ToKubeconfig:   clusterctl.Kubeconfig{Path: target.Kubeconfig},
		Namespace:      ns.Name,
	}))
	ns.Gone(cluster)
	ns.Gone(key)

	there := func(o object.Object, path, want string) object.Object {
		t.Helper()
		live := o.Unstructured()
		ns.Eventually(func(ctx context.Context) error {
			err := target.Client.Get(ctx, client.ObjectKey{Namespace: ns.Name, Name: o.Name()}, live)
			if got := object.Object(live.Object).Text(path); err == nil && got != want {
				return fmt.Errorf("%s has another %s", o.ID(), path)
			}
			return err
		})
		return live.Object
	}
	there(cluster, "status.conditions[TopologyReconciled].status", "True")
	moved := there(cluster, "status.conditions["+keyReady+"].reason", "Ready")
	there(key, "data.config", want)
	there(ccmSet, "spec.clusterSelector.matchLabels[topopatch.io/cluster-name]", moved.Text("metadata.labels[topopatch.io/cluster-name]"))
	controlPlane := there(before.ControlPlane, "kind", "KubeadmControlPlane")
	if fmt.Sprint(controlPlane["spec"]) != fmt.Sprint(before.ControlPlane["spec"]) {
		t.Errorf("the control plane was %v, and is %v", before.ControlPlane["spec"], controlPlane["spec"])
	}

	t.Log("the key has no owner there either")
	check(t, target.Client.Delete(t.Context(), moved.Unstructured()))
	ns.Eventually(func(ctx context.Context) error {
		set := ccmSet.Unstructured()
		if err := target.Client.Get(ctx, client.ObjectKey{Namespace: ns.Name, Name: set.GetName()}, set); err == nil {
			return fmt.Errorf("the garbage collector has left %s", ccmSet.ID())
		}
		return nil
	})
	there(key, "data.config", want)
}

// reportProvisioned writes what clusterctl asks of a Cluster's status. Its infrastructure never
// reports ready, so no Machine is made, which would need a Node.
func reportProvisioned(t *testing.T, ns *harness.Namespace, topology harness.Topology) {
	patch := func(o *unstructured.Unstructured, status string) {
		check(t, harness.Server.Client.Status().Patch(t.Context(), o, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
	}
	patch(topology.ControlPlane.Unstructured(), `{"initialization": {"controlPlaneInitialized": true}}`)
	patch(topology.Cluster.Unstructured(), `{"initialization": {"infrastructureProvisioned": true}}`)
	ns.HasCondition(topology.Cluster, "ControlPlaneInitialized", "Initialized")
}
