package conformance

import (
	"testing"

	"topopatch/tests/conformance/internal/harness"
)

func TestV1beta1ClassAndCluster(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, "tests/conformance/testdata/v1beta1-class.yaml", failureDomainExample)
	cluster.Set("apiVersion", "cluster.x-k8s.io/v1beta1")
	cluster.Delete("spec.topology.classRef")
	cluster.Set("spec.topology.class", "v1beta1")
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	// Had the templates been converted first, topopatch would never have seen the old dialect.
	if version := harness.AppliedVersion(got.ControlPlane); version != "controlplane.cluster.x-k8s.io/v1beta1" {
		t.Errorf("the control plane was written as %s", version)
	}
	if version := harness.AppliedVersion(got.Workers["md-1"].Bootstrap); version != "bootstrap.cluster.x-k8s.io/v1beta1" {
		t.Errorf("the bootstrap template was written as %s", version)
	}

	const apiServer = "spec.kubeadmConfigSpec.clusterConfiguration.apiServer"
	harness.Equal(t, got.ControlPlane, apiServer+".certSANs", "[0.0.0.0, 127.0.0.1, class.example.com, localhost]")
	harness.Equal(t, got.ControlPlane, apiServer+".extraArgs[profiling].value", `"false"`)
	expectKubeVIP(t, ns, got, "192.0.2.20")
	harness.Equal(t, got.Infrastructure, "spec.controlPlaneEndpoint", "{host: 192.0.2.20, port: 6443}")

	// The class's cluster, subnet and image are gone, and its bootType gave way to the variable's.
	harness.Equal(t, got.ControlPlaneMachines, "spec.template.spec", `
vcpuSockets: 4
vcpusPerSocket: 1
memorySize: 8Gi
systemDiskSize: 80Gi
bootType: uefi
imageLookup: {baseOS: ubuntu-24.04, format: "capx-{{.BaseOS}}-{{.K8sVersion}}-*"}`)

	cluster.Set(deployments+"[md-1].replicas", 2)
	ns.Apply(cluster)
	after := ns.Reconciled(cluster)
	harness.Equal(t, after.Workers["md-1"].Owner, "spec.replicas", "2")
	harness.ExpectRolled(t, got, after)
}
