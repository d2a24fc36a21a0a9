package addons

import "testing"

// It comes first by its file's name, and so runs before any other has installed the provider.
func TestANewClusterWaitsForTheHelmProvider(t *testing.T) {
	c := withAddons(t, "nfd: {}")
	c.Apply(c.object)
	c.Blocked(c.object, "clusterctl init --addon helm")
	must(t, installProvider())
	c.Reconciled(c.object)
}
