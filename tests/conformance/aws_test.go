package conformance

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	awsClass      = "clusterclass/aws/clusterclass.yaml"
	awsExample    = "examples/aws/cluster.yaml"
	eksClass      = "clusterclass/eks/clusterclass.yaml"
	eksExample    = "examples/eks/cluster.yaml"
	al2Example    = "examples/eks/amazon-linux-2.yaml"
	dockerClass   = "clusterclass/docker/clusterclass.yaml"
	dockerExample = "examples/docker/cluster.yaml"
)

// The API server refuses a field that a CRD does not know, so this checks each name that we write.
func TestAWSTakesEveryVariable(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, awsClass, awsExample)
	given := harness.Parse(t, `
region: eu-north-1
additionalTags: {team: platform}
controlPlaneLoadBalancer: {scheme: internal}
identityRef: {kind: AWSClusterRoleIdentity, name: production}
network: {vpc: {id: vpc-0000000a}, subnets: [{id: subnet-0000000a}]}
---
additionalSecurityGroups: [{id: sg-0000000a}]
additionalTags: {pool: storage}
ami: {id: ami-0000000a}
placementGroup: {name: racks}
volumes:
  root: {size: 200, iops: 4000, throughput: 250, encryptionKey: alias/ebs}
  nonroot: [{deviceName: /dev/sdf, size: 500, type: io2, iops: 8000}]`)
	cluster.Set(clusterConfig+".aws", given[0])
	cluster.Set(clusterConfig+".addons.cni.provider", "Calico")
	cluster.Set(workerConfig+".aws", given[1])
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	expectFields(t, got.Infrastructure, "spec.", map[string]string{
		"region":                          "eu-north-1",
		"additionalTags":                  "{team: platform}",
		"controlPlaneLoadBalancer.scheme": "internal",
		"controlPlaneLoadBalancer.loadBalancerType": "nlb",
		"identityRef":     "{kind: AWSClusterRoleIdentity, name: production}",
		"network.vpc.id":  "vpc-0000000a",
		"network.subnets": "[{id: subnet-0000000a}]",
	})
	if rules := got.Infrastructure.Items("spec.network.cni.cniIngressRules"); len(rules) != 5 {
		t.Errorf("want Calico's five rules, got %v", rules)
	}
	expectFields(t, got.ControlPlaneMachines, "spec.template.spec.", map[string]string{
		"instanceType":       "m7i.xlarge",
		"iamInstanceProfile": "control-plane.cluster-api-provider-aws.sigs.k8s.io",
		"additionalTags":     "{team: platform, role: control-plane}",
		"imageLookupOrg":     `"123456789012"`,
		"imageLookupBaseOS":  "ubuntu-24.04",
	})
	expectFields(t, got.Workers["md-0"].Machines, "spec.template.spec.", map[string]string{
		"instanceType":             "m5.2xlarge",
		"iamInstanceProfile":       "nodes.cluster-api-provider-aws.sigs.k8s.io",
		"additionalSecurityGroups": "[{id: sg-0000000a}]",
		"additionalTags":           "{pool: storage}",
		"ami":                      "{id: ami-0000000a}",
		"placementGroupName":       "racks",
		"rootVolume":               "{size: 200, type: gp3, iops: 4000, throughput: 250, encrypted: true, encryptionKey: alias/ebs}",
		"nonRootVolumes":           "[{deviceName: /dev/sdf, size: 500, type: io2, iops: 8000}]",
	})
}

func TestEKSExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, eksClass, eksExample)
	cluster.Set(clusterConfig+".kubeProxy.mode", "disabled")
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	expectFields(t, got.ControlPlane, "spec.", map[string]string{
		"region":            "eu-west-1",
		"additionalTags":    "{team: platform}",
		"kubeProxy.disable": "true",
	})
	harness.Equal(t, got.Workers["md-0"].Machines, "spec.template.spec.instanceType", "m7i.xlarge")
	harness.Equal(t, got.Workers["batch"].Machines, "spec.template.spec.rootVolume", "{size: 200, type: gp3, encrypted: true}")
	harness.Equal(t, got.Workers["batch"].Bootstrap, "spec.template.spec.kubelet.flags", `["--register-with-taints=dedicated=batch:NoSchedule"]`)
}

func TestEKSConfigIsRefusedFromKubernetes133(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, eksClass, al2Example)
	cluster.Set("spec.topology.version", "v1.33.5")
	ns.Apply(cluster)

	harness.Contains(t, ns.Refused(cluster), "bootstrap-mismatch", "MachineDeployment al2)", "Amazon Linux 2")
}

// This is why the manual says to add a deployment and remove the old one.
func TestDeploymentCannotChangeItsBootstrapKind(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, eksClass, al2Example)
	ns.Apply(cluster)
	harness.Equal(t, ns.Reconciled(cluster).Workers["al2"].Bootstrap, "kind", "EKSConfigTemplate")

	cluster.Set(deployments+"[al2].class", "default-worker")
	ns.Apply(cluster)
	harness.Contains(t, ns.Refused(cluster), "nodeadmconfigtemplates", "uid mismatch")
}

func TestDockerExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, dockerClass, dockerExample)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	const image = "kindest/node:v1.34.0"
	harness.Equal(t, got.ControlPlaneMachines, "spec.template.spec.customImage", image)
	harness.Equal(t, got.Workers["md-0"].Machines, "spec.template.spec.customImage", image)
	harness.Equal(t, got.Workers["mp-0"].Machines, "spec.template.customImage", image)
	harness.Equal(t, got.Workers["mp-0"].Bootstrap, "spec.joinConfiguration.nodeRegistration.taints",
		"[{key: dedicated, value: tests, effect: NoSchedule}]")
}

func TestDevKindsTakeTheImage(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, dockerClass, dockerExample)
	class := harness.One(t, harness.Load(t, dockerClass, nil), "ClusterClass")
	class.Set("metadata.name", "dev")
	for list, kind := range map[string]string{"machineDeployments": "DevMachineTemplate", "machinePools": "DevMachinePoolTemplate"} {
		template := infrastructureTemplate(t, kind, "{backend: {docker: {}}}")
		ns.Apply(template)
		class.Items("spec.workers." + list)[0].Set("infrastructure.templateRef", referenceTo(template))
	}
	cluster.Set("spec.topology.classRef.name", "dev")
	ns.Apply(class)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	harness.Equal(t, got.Workers["md-0"].Machines, "spec.template.spec.backend.docker.customImage", "kindest/node:v1.34.0")
	harness.Equal(t, got.Workers["mp-0"].Machines, "spec.backend.docker.customImage", "kindest/node:v1.34.0")
}

func TestPoolAndDeploymentOnEKSConfigGetTheSameSettings(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, eksClass, al2Example)

	// The AWS provider has no pool template kind, so Docker's stands in. No node would join.
	machines := infrastructureTemplate(t, "DockerMachinePoolTemplate", "{}")
	class := harness.One(t, harness.Load(t, eksClass, nil), "ClusterClass")
	class.Set("spec.workers.machinePools", []object.Object{{
		"class":          "al2-pool",
		"bootstrap":      class.Items("spec.workers.machineDeployments")[1]["bootstrap"],
		"infrastructure": object.Object{"templateRef": referenceTo(machines)},
	}})
	ns.Apply(machines, class)

	cluster.Set("spec.topology.workers.machinePools", []object.Object{{"name": "pool", "class": "al2-pool"}})
	cluster.Set(clusterConfig+".users", []object.Object{{"name": "operator"}})
	cluster.Set(clusterConfig+".proxy.https", "http://proxy.example.com:3128")
	cluster.Set(clusterConfig+".globalImageRegistryMirror.url", "https://mirror.example.com")
	cluster.Set(workerConfig+".taints", []object.Object{{"key": "reserved"}})
	cluster.Set(workerConfig+".eks.placementGroup.name", "racks")

	reconcile := func(ntpServer string) (template, config object.Object) {
		t.Helper()
		cluster.Set(clusterConfig+".ntp.servers", []string{ntpServer})
		ns.Apply(cluster)
		got := ns.Reconciled(cluster)
		template, config = got.Workers["al2"].Bootstrap, got.Workers["pool"].Bootstrap
		if template.Kind() != "EKSConfigTemplate" || config.Kind() != "EKSConfig" {
			t.Fatalf("got %s and %s", template.ID(), config.ID())
		}
		if diff := cmp.Diff(template.At("spec.template.spec"), config.At("spec")); diff != "" {
			t.Errorf("(-deployment +pool):\n%s", diff)
		}
		harness.Equal(t, config, "spec.ntp.servers", "["+ntpServer+"]")
		return template, config
	}

	oldTemplate, oldConfig := reconcile("first.example.com")
	settings, err := json.Marshal(oldConfig["spec"])
	if err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, string(settings),
		"operator", "proxy.example.com", "mirror.example.com", "reserved:NoSchedule", "placementgroup_discovery.sh")

	newTemplate, newConfig := reconcile("second.example.com")
	if newTemplate.Name() == oldTemplate.Name() {
		t.Errorf("%s was not rotated", oldTemplate.ID())
	}
	harness.Equal(t, newConfig, "metadata.uid", oldConfig.Text("metadata.uid"))
}

func expectFields(t *testing.T, o object.Object, prefix string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		harness.Equal(t, o, prefix+path, value)
	}
}

func infrastructureTemplate(t *testing.T, kind, spec string) object.Object {
	t.Helper()
	return harness.Parse(t, `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: `+kind+`
metadata: {name: extra}
spec: {template: {spec: `+spec+`}}`)[0]
}

func referenceTo(o object.Object) object.Object {
	return object.Object{"apiVersion": o["apiVersion"], "kind": o.Kind(), "name": o.Name()}
}
