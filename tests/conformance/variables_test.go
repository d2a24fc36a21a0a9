package conformance

import (
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestClassDiscoversBothVariables(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	objects := harness.Load(t, nutanixClass, nil)
	ns.Apply(objects...)
	class := ns.Get(harness.One(t, objects, "ClusterClass"))

	for _, name := range []string{"clusterConfig", "workerConfig"} {
		definitions := class.Items("status.variables[" + name + "].definitions")
		if len(definitions) != 1 || definitions[0].Text("from") != "topopatch" {
			t.Errorf("%s has %d definitions, want one, from topopatch", name, len(definitions))
		}
	}
}

func TestClusterAPIFillsInOurDefaults(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, failureDomainExample)
	stored, err := ns.DryRun(cluster)
	if err != nil {
		t.Fatal(err)
	}

	harness.Equal(t, stored, endpoint+".virtualIP", "{provider: KubeVIP}")
	for _, details := range []string{controlPlaneDetails, workerDetails, storageDetails} {
		harness.Equal(t, stored, details+".imageLookup.format", `"capx-{{.BaseOS}}-{{.K8sVersion}}-*"`)
	}
}

func TestClusterAPIEnforcesOurSchemas(t *testing.T) {
	t.Parallel()
	ns, valid := setUp(t, nutanixClass, failureDomainExample)
	if _, err := ns.DryRun(valid); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		edit func(cluster object.Object)
		want []string
	}{
		"unknown field": {
			func(c object.Object) { c.Set(workerDetails+".memory", "8Gi") },
			[]string{"workerConfig", "nutanix.machineDetails.memory"},
		},
		"endpoint without a port": {
			func(c object.Object) { c.Delete(endpoint + ".port") },
			[]string{"controlPlaneEndpoint.port", "Required value"},
		},
		"Prism Central without TLS": {
			func(c object.Object) {
				c.Set(clusterConfig+".nutanix.prismCentralEndpoint.url", "http://prism.example.com")
			},
			[]string{"prismCentralEndpoint.url", "should match"},
		},
		"image beside imageLookup": {
			func(c object.Object) { c.Set(workerDetails+".image", object.Object{"type": "name", "name": "rocky"}) },
			[]string{"[workerConfig].value.nutanix.machineDetails"},
		},
		"identifier without its value, in an override": {
			func(c object.Object) { c.Delete(storageDetails + ".cluster.name") },
			[]string{"[storage]", "machineDetails.cluster"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := valid.Clone()
			c.edit(cluster)
			_, err := ns.DryRun(cluster)
			if err == nil {
				t.Fatal("the Cluster was admitted")
			}
			harness.Contains(t, err.Error(), c.want...)
		})
	}
}
