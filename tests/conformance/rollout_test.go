package conformance

import (
	"fmt"
	"slices"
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
		expectRolled(t, before, after)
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
		{controlPlaneDetails + ".memorySize", "24Gi", []string{controlPlane}},
		{clusterConfig + ".extraAPIServerCertSANs", []string{"new.example.com"}, []string{controlPlane}},
	} {
		t.Logf("setting %s to %v", edit.path, edit.value)
		cluster.Set(edit.path, edit.value)
		ns.Apply(cluster)
		after := ns.Reconciled(cluster)
		expectRolled(t, before, after, edit.rolled...)
		before = after
	}
}

// controlPlane stands beside the names of pools in expectRolled. No pool can have this name.
const controlPlane = "(control plane)"

// expectRolled checks that exactly the named sets of machines got a rotated template or, for the
// control plane, new kubeadm settings.
func expectRolled(t *testing.T, before, after harness.Topology, want ...string) {
	t.Helper()
	was, is := machineInputs(before), machineInputs(after)
	var rolled []string
	for name := range was {
		if was[name] != is[name] {
			rolled = append(rolled, name)
		}
	}
	if slices.Sort(rolled); !slices.Equal(rolled, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q rolled, want %q", rolled, want)
	}
}

func machineInputs(topology harness.Topology) map[string]string {
	inputs := map[string]string{
		controlPlane: fmt.Sprint(topology.ControlPlaneMachines.ID(), topology.ControlPlane.At("spec.kubeadmConfigSpec")),
	}
	for name, pool := range topology.Workers {
		inputs[name] = pool.Bootstrap.ID() + " " + pool.Machines.ID()
	}
	return inputs
}
