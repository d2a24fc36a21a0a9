package conformance

import (
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestRefusedClusterShowsOurMessageAndGetsNoObjects(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		example string
		edit    func(cluster object.Object)
		want    []string
	}{
		"too little memory": {
			nutanixExample,
			func(c object.Object) { c.Set(controlPlaneDetails+".memorySize", "1Gi") },
			[]string{"memorySize", "2Gi"},
		},
		"too little memory in one pool": {
			failureDomainExample,
			func(c object.Object) { c.Set(storageDetails+".memorySize", "1Gi") },
			[]string{"memorySize", "2Gi", "storage"},
		},
		"control plane placed twice": {
			failureDomainExample,
			func(c object.Object) {
				c.Set(controlPlaneDetails+".cluster", object.Object{"type": "name", "name": "pe-1"})
				c.Set(controlPlaneDetails+".subnets", object.List{{"type": "name", "name": "kubernetes"}})
			},
			[]string{
				`"cluster" must not be set when failureDomains are configured`,
				`"subnets" must not be set when failureDomains are configured`,
			},
		},
		"placeholder left in": {
			nutanixExample,
			func(c object.Object) { c.Delete(clusterConfig + ".controlPlane") },
			[]string{"PLACEHOLDER"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, cluster := setUp(t, nutanixClass, c.example)
			c.edit(cluster)
			ns.Apply(cluster)

			harness.Contains(t, ns.Refused(cluster), c.want...)
			if objects := ns.Generated(cluster); len(objects) > 0 {
				t.Errorf("the refused Cluster got %q", objects.IDs())
			}
		})
	}
}

func TestRefusedEditLeavesARunningClusterAlone(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	ns.Apply(cluster)
	before := ns.Reconciled(cluster)

	cluster.Set(workerDetails+".memorySize", "1Gi")
	ns.Apply(cluster)
	harness.Contains(t, ns.Refused(cluster), "memorySize", "2Gi")

	cluster.Set(workerDetails+".memorySize", "16Gi")
	ns.Apply(cluster)
	harness.ExpectRolled(t, before, ns.Reconciled(cluster))
}
