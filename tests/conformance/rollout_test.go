package conformance

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
)

func TestSecondReconcileRollsNothing(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, failureDomainExample)
	ns.Apply(cluster)
	before := ns.Reconciled(cluster)

	// Only a reconcile that has called every hook can carry a new replica count to its
	// MachineDeployment. Each one also sends the pools in a new random order.
	for _, pool := range []string{"md-1", "md-2", "storage"} {
		cluster.Set(deployments+"["+pool+"].replicas", 2)
		ns.Apply(cluster)
		after := ns.Reconciled(cluster)

		harness.Equal(t, after.Workers[pool].Owner, "spec.replicas", "2")
		harness.ExpectRolled(t, before, after)
		if diff := cmp.Diff(before.Objects.IDs(), after.Objects.IDs()); diff != "" {
			t.Errorf("objects (-before +after):\n%s", diff)
		}
		if diff := cmp.Diff(before.Infrastructure["spec"], after.Infrastructure["spec"]); diff != "" {
			t.Errorf("%s (-before +after):\n%s", after.Infrastructure.ID(), diff)
		}
	}
}

func TestChangedVariableRollsOnlyTheMachinesThatReadIt(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, failureDomainExample)
	ns.Apply(cluster)
	before := ns.Reconciled(cluster)

	for _, edit := range []struct {
		path   string
		value  any
		rolled []string
	}{
		{workerDetails + ".memorySize", "16384Mi", nil}, // Another spelling of 16Gi.
		{workerDetails + ".memorySize", "24Gi", []string{"md-1", "md-2", "md-3"}},
		{storageDetails + ".memorySize", "24Gi", []string{"storage"}},
		{controlPlaneDetails + ".memorySize", "24Gi", []string{harness.ControlPlane}},
		{clusterConfig + ".extraAPIServerCertSANs", []string{"new.example.com"}, []string{harness.ControlPlane}},
	} {
		t.Logf("setting %s to %v", edit.path, edit.value)
		cluster.Set(edit.path, edit.value)
		ns.Apply(cluster)
		after := ns.Reconciled(cluster)
		harness.ExpectRolled(t, before, after, edit.rolled...)
		before = after
	}
}
