package harness

import (
	"fmt"
	"slices"
	"testing"
)

// ControlPlane stands beside the names of pools in ExpectRolled. No pool can have this name.
const ControlPlane = "(control plane)"

// ExpectRolled checks that exactly the named sets of machines got a rotated template or, for the
// control plane, new kubeadm settings.
func ExpectRolled(t *testing.T, before, after Topology, want ...string) {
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

func machineInputs(topology Topology) map[string]string {
	inputs := map[string]string{
		ControlPlane: fmt.Sprint(topology.ControlPlaneMachines.ID(), topology.ControlPlane.At("spec.kubeadmConfigSpec")),
	}
	for name, pool := range topology.Workers {
		inputs[name] = pool.Bootstrap.ID() + " " + pool.Machines.ID()
	}
	return inputs
}
