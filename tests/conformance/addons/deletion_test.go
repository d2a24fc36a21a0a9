package addons

import (
	"context"
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
)

const mayGo = "metadata.annotations[runtime.cluster.x-k8s.io/ok-to-delete]"

func (c *cluster) delete() {
	must(c.t, harness.Server.Client.Delete(c.t.Context(), c.Get(c.object).Unstructured()))
}

func TestDeletionRemovesLoadBalancersAndTheAutoscalerFirst(t *testing.T) {
	t.Parallel()
	c := withAddons(t, "clusterAutoscaler: {}")
	c.start()
	c.says("True", "")
	c.create(`
{apiVersion: v1, kind: Service, metadata: {name: public, namespace: default, finalizers: [example.com/cloud]}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: inside, namespace: default}, spec: {ports: [{port: 80}]}}`)

	c.delete()
	public := named("v1", "Service", "default/public")
	c.Eventually(func(context.Context) error {
		if len(revisions(t, harness.Server, client.InNamespace(c.Name))) > 0 {
			return errors.New("the autoscaler is still installed")
		}
		return harness.Has("metadata.deletionTimestamp")(c.inWorkload(public))
	})
	if harness.Has(mayGo)(c.Get(c.object)) == nil {
		t.Error("the deletion went on while the cloud still had the load balancer")
	}
	must(t, c.workload.Client.Patch(t.Context(), public.Unstructured(), merging(`{"metadata": {"finalizers": null}}`)))
	c.WaitFor(c.object, harness.Has(mayGo))
	c.inWorkload(named("v1", "Service", "default/inside"))
}

func TestOtherPeoplesClustersAreDeletedWhileTopopatchIsDown(t *testing.T) {
	ns := harness.NewNamespace(t)
	class := harness.Load(t, "clusterclass/docker/clusterclass.yaml", nil)
	harness.One(t, class, "ClusterClass").Delete("spec.patches")
	cluster := harness.One(t, harness.Example(t, "examples/docker/cluster.yaml", nil), "Cluster")
	cluster.Delete("spec.topology.variables")
	cluster.Delete("spec.topology.workers")
	cluster.Set("metadata.finalizers", []string{"example.com/test"})
	ns.Apply(class...)
	ns.Apply(cluster)
	ns.Reconciled(cluster)

	replica.Stop()
	defer func() { must(t, startTopopatch(t.Context())) }()
	must(t, harness.Server.Client.Delete(t.Context(), ns.Get(cluster).Unstructured()))
	ns.WaitFor(cluster, harness.Has(mayGo))
}
