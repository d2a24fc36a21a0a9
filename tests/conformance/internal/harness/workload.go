package harness

import (
	"context"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/object"
)

// Provision does what the infrastructure provider and the control plane do to make a cluster reachable.
func (n *Namespace) Provision(topology Topology, workload *apiserver.Server) {
	n.t.Helper()
	content, err := os.ReadFile(workload.Kubeconfig)
	if err != nil {
		n.t.Fatal(err)
	}
	name := topology.Cluster.Name()
	kubeconfig := object.Object{"apiVersion": "v1", "kind": "Secret"}
	kubeconfig.Set("metadata.name", name+"-kubeconfig")
	kubeconfig.Set("stringData.value", string(content))
	kubeconfig.Set("metadata.labels[cluster.x-k8s.io/cluster-name]", name)
	n.Apply(kubeconfig)
	ready := client.RawPatch(types.MergePatchType, []byte(`{"status": {"ready": true, "initialization": {"provisioned": true}}}`))
	if err := Server.Client.Status().Patch(n.t.Context(), topology.Infrastructure.Unstructured(), ready); err != nil {
		n.t.Fatal(err)
	}
}

// Delivered waits until an object is in a cluster's kube-system, and has some text at a path.
func (n *Namespace) Delivered(workload *apiserver.Server, o object.Object, path, want string) object.Object {
	n.t.Helper()
	live := o.Unstructured()
	n.Eventually(func(ctx context.Context) error {
		if err := workload.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: o.Name()}, live); err != nil {
			return err
		}
		if got := object.Object(live.Object).Text(path); got != want {
			return fmt.Errorf("%s has %q at %s, want %q", o.ID(), got, path, want)
		}
		return nil
	})
	return live.Object
}
