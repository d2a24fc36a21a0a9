package conformance

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
)

func TestNutanixExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	harness.Equal(t, got.Infrastructure, "spec", `
controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
prismCentral:
  address: prism.example.com
  port: 9440
  insecure: false
  credentialRef: {kind: Secret, name: demo-prism-central, namespace: `+ns.Name+`}`)

	harness.Equal(t, got.ControlPlaneMachines, "spec.template.spec", `
vcpuSockets: 4
vcpusPerSocket: 1
memorySize: 8Gi
systemDiskSize: 80Gi
bootType: uefi
image: {type: name, name: ubuntu-24.04-kube-v1.34.3}
cluster: {type: name, name: pe-1}
subnet: [{type: name, name: kubernetes}]`)

	harness.Equal(t, got.Workers["md-0"].Machines, "spec.template.spec", `
vcpuSockets: 8
vcpusPerSocket: 1
memorySize: 16Gi
systemDiskSize: 100Gi
bootType: uefi
image: {type: name, name: ubuntu-24.04-kube-v1.34.3}
cluster: {type: name, name: pe-1}
subnet: [{type: name, name: kubernetes}]`)

	harness.Equal(t, got.ControlPlane, "spec.kubeadmConfigSpec.clusterConfiguration.apiServer.certSANs",
		`[0.0.0.0, 127.0.0.1, api.example.com, localhost]`)

	// Without this flag a node never gets the provider ID that ties it to its Machine.
	const cloudProvider = ".nodeRegistration.kubeletExtraArgs[cloud-provider].value"
	harness.Equal(t, got.ControlPlane, "spec.kubeadmConfigSpec.initConfiguration"+cloudProvider, "external")
	harness.Equal(t, got.ControlPlane, "spec.kubeadmConfigSpec.joinConfiguration"+cloudProvider, "external")
	harness.Equal(t, got.Workers["md-0"].Bootstrap, "spec.template.spec.joinConfiguration"+cloudProvider, "external")

	var checked []string
	for _, check := range got.Objects.OfKind("MachineHealthCheck") {
		checked = append(checked, check.Name())
	}
	want := []string{got.ControlPlane.Name(), got.Workers["md-0"].Owner.Name()}
	if slices.Sort(checked); !slices.Equal(checked, slices.Sorted(slices.Values(want))) {
		t.Errorf("got health checks for %q, want %q", checked, want)
	}

	expectNoEmptyValues(t, got)
}

func TestFailureDomainExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, failureDomainExample)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	harness.Equal(t, got.Infrastructure, "spec", `
controlPlaneEndpoint: {host: 192.0.2.20, port: 6443}
controlPlaneFailureDomains: [{name: spread-fd-1}, {name: spread-fd-2}, {name: spread-fd-3}]
prismCentral:
  address: prism.example.com
  port: 9440
  insecure: false
  credentialRef: {kind: Secret, name: spread-prism-central, namespace: `+ns.Name+`}`)

	// Whole specs are compared, so a cluster, subnet or image key is a failure even if it is empty.
	harness.Equal(t, got.ControlPlaneMachines, "spec.template.spec", `
vcpuSockets: 4
vcpusPerSocket: 1
memorySize: 8Gi
systemDiskSize: 80Gi
bootType: uefi
imageLookup: {baseOS: ubuntu-24.04, format: "capx-{{.BaseOS}}-{{.K8sVersion}}-*"}`)

	for pool, domain := range map[string]string{"md-1": "spread-fd-1", "md-2": "spread-fd-2", "md-3": "spread-fd-3"} {
		harness.Equal(t, got.Workers[pool].Owner, "spec.template.spec.failureDomain", domain)
		harness.Equal(t, got.Workers[pool].Machines, "spec.template.spec", `
vcpuSockets: 8
vcpusPerSocket: 1
memorySize: 16Gi
systemDiskSize: 100Gi
bootType: uefi
imageLookup: {baseOS: ubuntu-24.04, format: "capx-{{.BaseOS}}-{{.K8sVersion}}-*"}`)
	}

	harness.Equal(t, got.Workers["storage"].Machines, "spec.template.spec", `
vcpuSockets: 4
vcpusPerSocket: 1
memorySize: 32Gi
systemDiskSize: 100Gi
bootType: uefi
imageLookup: {baseOS: ubuntu-24.04, format: "capx-{{.BaseOS}}-{{.K8sVersion}}-*"}
cluster: {type: name, name: pe-1}
subnet: [{type: name, name: kubernetes}]
dataDisks:
- diskSize: 500Gi
  deviceProperties: {deviceType: Disk, adapterType: SCSI, deviceIndex: 1}
  storageConfig: {diskMode: Flash}`)

	expectNoEmptyValues(t, got)
}

// A name that is built from CLUSTER_NAME in one place and not in another would dangle.
func TestFailureDomainExampleDefinesTheDomainsItUses(t *testing.T) {
	t.Parallel()
	objects := harness.Load(t, failureDomainExample, map[string]string{"CLUSTER_NAME": "renamed"})
	cluster := harness.One(t, objects, "Cluster")

	var defined []string
	for _, domain := range objects.OfKind("NutanixFailureDomain") {
		defined = append(defined, domain.Name())
	}
	if want := []string{"renamed-fd-1", "renamed-fd-2", "renamed-fd-3"}; !slices.Equal(defined, want) {
		t.Errorf("got failure domains %q, want %q", defined, want)
	}
	harness.Equal(t, cluster, clusterConfig+".controlPlane.nutanix.failureDomains", "[renamed-fd-1, renamed-fd-2, renamed-fd-3]")
	for _, pool := range cluster.Items(deployments) {
		if domain := pool.Text("failureDomain"); domain != "" && !slices.Contains(defined, domain) {
			t.Errorf("%s uses the undefined failure domain %s", pool.Text("name"), domain)
		}
	}
}

// Users apply the class with kubectl or through clusterctl, and must get the same one.
func TestSubstitutionLeavesTheClassAlone(t *testing.T) {
	t.Parallel()
	plain := harness.Parse(t, string(harness.ReadFile(t, nutanixClass)))
	if diff := cmp.Diff(plain, harness.Load(t, nutanixClass, nil)); diff != "" {
		t.Errorf("(-kubectl +clusterctl):\n%s", diff)
	}
}

// expectNoEmptyValues looks at every part of a topology that a patch can write.
func expectNoEmptyValues(t *testing.T, got harness.Topology) {
	t.Helper()
	empty := slices.Concat(
		got.Infrastructure.EmptyPaths("spec"),
		got.ControlPlane.EmptyPaths("spec.kubeadmConfigSpec"),
		got.ControlPlaneMachines.EmptyPaths("spec.template.spec"),
	)
	for _, pool := range got.Workers {
		empty = slices.Concat(empty, pool.Bootstrap.EmptyPaths("spec.template.spec"), pool.Machines.EmptyPaths("spec.template.spec"))
	}
	if len(empty) > 0 {
		t.Errorf("empty values at %q", empty)
	}
}
