//go:build boot && slow

package boot

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"topopatch/tests/conformance/internal/harness"
)

// expectRollAsPredicted edits the Cluster, asks `topopatch diff` about that, applies it, and counts
// the Machines that are really replaced.
func (c *cluster) expectRollAsPredicted(edit func()) {
	t := c.t
	edit()
	edited := c.object.Clone()
	edited.Set("metadata.namespace", c.ns.Name)
	manifest, err := json.Marshal(edited)
	must(t, err)
	cmd := harness.Topopatch("diff", "--from-cluster", "--kubeconfig", harness.Server.Kubeconfig, "--namespace", c.ns.Name, "--to", "-")
	cmd.Stdin, cmd.Stderr = strings.NewReader(string(manifest)), os.Stderr
	prediction, err := cmd.Output()
	must(t, err)

	before := c.machines().IDs()
	c.ns.Accepted(c.object, "apply", "-f", "-")
	c.await("the rollout to begin", func() error {
		if slices.Equal(c.machines().IDs(), before) {
			return fmt.Errorf("the Machines are still: %q", before)
		}
		return nil
	})
	c.awaitMachines(len(before))
	after := c.machines().IDs()
	replaced := slices.DeleteFunc(before, func(id string) bool { return slices.Contains(after, id) })
	harness.Contains(t, string(prediction), fmt.Sprintf("The Cluster changes: %d machines replaced.", len(replaced)))
}
