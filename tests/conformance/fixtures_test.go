package conformance

import (
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	nutanixClass         = "clusterclass/nutanix/clusterclass.yaml"
	nutanixExample       = "examples/nutanix/cluster.yaml"
	failureDomainExample = "examples/nutanix/failure-domains.yaml"
)

// Paths in a Cluster.
const (
	clusterConfig       = "spec.topology.variables[clusterConfig].value"
	workerConfig        = "spec.topology.variables[workerConfig].value"
	endpoint            = clusterConfig + ".nutanix.controlPlaneEndpoint"
	controlPlaneDetails = clusterConfig + ".controlPlane.nutanix.machineDetails"
	workerDetails       = workerConfig + ".nutanix.machineDetails"
	deployments         = "spec.topology.workers.machineDeployments"
	storageDetails      = deployments + "[storage].variables.overrides[workerConfig].value.nutanix.machineDetails"
)

// setUp applies a class and everything in an example but its Cluster to a new namespace. It returns
// the Cluster for the test to edit and apply.
func setUp(t *testing.T, class, example string) (*harness.Namespace, object.Object) {
	t.Helper()
	ns := harness.NewNamespace(t)
	ns.Apply(harness.Load(t, class, nil)...)
	objects := harness.Example(t, example, nil)
	for _, o := range objects {
		if o.Kind() != "Cluster" {
			ns.Apply(o)
		}
	}
	return ns, harness.One(t, objects, "Cluster")
}
