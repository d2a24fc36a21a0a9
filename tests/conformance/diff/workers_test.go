package diff

import (
	"context"
	"fmt"
	"time"

	"topopatch/tests/conformance/internal/object"
)

const revision = "machinedeployment.clusters.x-k8s.io/revision"

// rollDeployment brings a MachineDeployment to its spec, and returns the MachineSets that the real
// controller superseded. It would keep them until the new nodes are ready, so this deletes them.
func (c liveCluster) rollDeployment(deployment object.Object) (superseded object.List) {
	if deployment.Text("status.conditions[Paused].status") == "True" {
		return nil
	}
	var current object.Object
	deployment = c.ns.WaitFor(deployment, func(live object.Object) error {
		if live.Int("status.observedGeneration") != live.Int("metadata.generation") {
			return fmt.Errorf("generation %d is not observed yet", live.Int("metadata.generation"))
		}
		current, superseded = nil, nil
		for _, set := range c.owned("MachineSet", live) {
			if path := "metadata.annotations[" + revision + "]"; set.Text(path) == live.Text(path) {
				current = set
			} else {
				superseded = append(superseded, set)
			}
		}
		if current == nil {
			return fmt.Errorf("none of %q has its revision", superseded.IDs())
		}
		return nil
	})
	if isHeld(deployment) {
		c.awaitSize(deployment, append(superseded, current)...)
		return nil
	}
	for _, set := range superseded {
		c.delete(set)
	}
	for _, set := range superseded {
		c.ns.Gone(set)
	}
	c.awaitSize(deployment, current)
	return superseded
}

// awaitSize waits until some MachineSets together have the Machines that their MachineDeployment wants.
func (c liveCluster) awaitSize(deployment object.Object, sets ...object.Object) {
	c.ns.Eventually(func(ctx context.Context) (err error) {
		machines, have, want := c.list("Machine"), 0, int(deployment.Int("spec.replicas"))
		for _, set := range sets {
			have += len(ownedBy(machines, set))
		}
		if have == want {
			return nil
		}
		for _, set := range sets {
			// A MachineSet that found the control plane unsettled would not look again for a while.
			err = mergePatch(ctx, set, `{"metadata": {"annotations": {"example.com/woken": "%d"}}}`, time.Now().Unix()/3)
		}
		return fmt.Errorf("%s has %d of %d Machines (%v)", deployment.ID(), have, want, err)
	})
}
