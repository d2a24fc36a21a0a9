package recovery

import (
	"context"
	"fmt"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestAnOutageStopsOnlyOurClusters(t *testing.T) {
	ns, ours := setUp(t)
	// Like CAREN's classes, it has a variable of the same name as ours.
	theirClass := harness.One(t, harness.Load(t, nutanixClass, nil), "ClusterClass")
	ownClass := theirClass.Clone()
	ownClass.Set("metadata.name", "site")
	theirClass.Set("metadata.name", "theirs")
	theirClass.Delete("spec.patches")
	theirClass.Set("spec.variables", object.List{{"name": "clusterConfig", "required": true, "schema": object.Object{"openAPIV3Schema": object.Object{"type": "string"}}}})
	ns.Apply(theirClass, ownClass)
	theirs := ours.Clone()
	theirs.Set("metadata.name", "theirs")
	theirs.Set("spec.topology.classRef.name", "theirs")
	theirs.Set("spec.topology.variables", object.List{{"name": "clusterConfig", "value": "theirs"}})

	topopatch.stop()
	t.Cleanup(func() { check(t, topopatch.start(context.Background(), "")) })
	ns.Apply(theirs)
	ns.Reconciled(theirs)
	harness.Contains(t, fmt.Sprint(ns.TryApply(ours)), `failed calling webhook "clusters.topopatch.io"`)

	t.Log("the API server cannot tell that this one is ours, but nothing is made of it")
	ours.Set("spec.topology.classRef.name", "site")
	ns.Apply(ours)
	ns.Refused(ours)
	if made := ns.Generated(ours); len(made) > 0 {
		t.Errorf("Cluster API made %q", made.IDs())
	}
	check(t, topopatch.start(t.Context(), ""))
	expectKeyFirst(t, ns, ours)
}

// A call of BeforeClusterCreate that fails is ignored, and GeneratePatches may succeed just after it.
func TestAControlPlaneWaitsForItsKeyWithoutBeforeClusterCreate(t *testing.T) {
	ns, cluster := setUp(t)
	topopatch.failBeforeClusterCreate(t)
	ns.Apply(ca, cluster)
	harness.Contains(t, ns.Refused(cluster), "[encryption-key-lost]")
	ns.Delete(ca)
	expectKeyFirst(t, ns, cluster)
}

func expectKeyFirst(t *testing.T, ns *harness.Namespace, cluster object.Object) {
	t.Helper()
	made := ns.WaitFor(key, harness.Has("data.config")).Text("metadata.creationTimestamp")
	// The topology controller would otherwise sit out its backoff.
	cluster.Set("spec.topology.controlPlane.replicas", 5)
	ns.Apply(cluster)
	if controlPlane := ns.Reconciled(cluster).ControlPlane.Text("metadata.creationTimestamp"); controlPlane < made {
		t.Errorf("the control plane was made at %s, and its key at %s", controlPlane, made)
	}
}
