package harness

import (
	"fmt"
	"sync/atomic"
	"testing"

	"topopatch/tests/conformance/internal/object"
)

const clusterConfig = "spec.topology.variables[clusterConfig].value"

var endpointsGiven atomic.Int32

// Example is Load for a shipped example in a test that boots nothing. Its Cluster has no add-on,
// and so needs neither their Secrets nor the Helm add-on provider. A Secret for its files is added.
func Example(t *testing.T, path string, env map[string]string) object.List {
	t.Helper()
	objects := Load(t, path, env)
	for _, cluster := range objects.OfKind("Cluster") {
		delete(cluster.At(clusterConfig), "addons")
		if name := cluster.Text(clusterConfig + ".controlPlane.audit.webhook.configFrom.secret.name"); name != "" {
			secret := object.Object{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"audit": "{}", "token": "made-up"}}
			secret.Set("metadata.name", name)
			objects = append(objects, secret)
		}
		if cluster.At(clusterConfig+".nutanix") != nil || cluster.At(clusterConfig+".aws") != nil {
			cluster.Set(clusterConfig+".addons.ccm", object.Object{"install": false})
		}
	}
	return objects
}

// SetApart gives a Nutanix Cluster an endpoint and a Secret for Prism Central that no other has, as
// the webhook demands. It returns the Cluster.
func SetApart(cluster object.Object) object.Object {
	if site := cluster.At(clusterConfig + ".nutanix"); site != nil {
		number := endpointsGiven.Add(1)
		site.Set("controlPlaneEndpoint.host", fmt.Sprintf("198.18.%d.%d", number/250, 1+number%250))
		site.Set("prismCentralEndpoint.credentials.secretRef.name", fmt.Sprint("prism-central-", number))
	}
	return cluster
}
