package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	allowEncryptionChange = "metadata.annotations[topopatch.io/allow-encryption-change]"
	allowChange           = "metadata.annotations[topopatch.io/allow-change]"
	controlPlaneDomains   = clusterConfig + ".controlPlane.nutanix.failureDomains"
)

// apiVersions spells a v1beta2 Cluster in each version that is served.
var apiVersions = map[string]func(cluster object.Object){
	"v1beta2": func(object.Object) {},
	"v1beta1": func(cluster object.Object) {
		cluster.Set("apiVersion", "cluster.x-k8s.io/v1beta1")
		cluster.Set("spec.topology.class", cluster.Text("spec.topology.classRef.name"))
		cluster.Delete("spec.topology.classRef")
	},
}

// guard turns the webhook on for a namespace that holds the Cluster's class.
func guard(ns *harness.Namespace, cluster object.Object) {
	probe := cluster.Clone()
	probe.Set("metadata.name", "probe")
	probe.Set(workerConfig+".kubeletConfiguration.evictionHard[memory.available]", "lots")
	ns.Guard(probe)
}

func setUpGuarded(t *testing.T, class, example string) (*harness.Namespace, object.Object) {
	t.Helper()
	ns, cluster := setUp(t, class, example)
	guard(ns, harness.SetApart(cluster))
	return ns, cluster
}

// applyTheirClass applies a copy of the Nutanix class that has no patches, named "theirs".
func applyTheirClass(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	class := harness.One(t, harness.Load(t, nutanixClass, nil), "ClusterClass")
	class.Set("metadata.name", "theirs")
	class.Delete("spec.patches")
	ns.Apply(class)
}

func expectApplied(t *testing.T, ns *harness.Namespace, cluster object.Object) string {
	t.Helper()
	return ns.Accepted(cluster, "apply", "-f", "-")
}

// expectDenied expects `kubectl apply` of an edited copy to fail, and to print every part.
func expectDenied(t *testing.T, ns *harness.Namespace, cluster object.Object, edit func(object.Object), parts ...string) {
	t.Helper()
	cluster = cluster.Clone()
	edit(cluster)
	output, ok := ns.Kubectl(cluster, "apply", "-f", "-")
	if ok {
		t.Fatalf("want a refusal with %q, got:\n%s", parts, output)
	}
	harness.Contains(t, output, parts...)
}

func setting(path string, value any) func(object.Object) {
	return func(o object.Object) { o.Set(path, value) }
}

func removing(path string) func(object.Object) {
	return func(o object.Object) { o.Delete(path) }
}

// mergePatch patches the Cluster through the API version that it is written in.
func mergePatch(ns *harness.Namespace, cluster object.Object, patch string) (string, bool) {
	return ns.Kubectl(cluster, "patch", "-f", "-", "--type", "merge", "--patch", patch)
}

func expectPatched(t *testing.T, ns *harness.Namespace, cluster object.Object, patch string) {
	t.Helper()
	if output, ok := mergePatch(ns, cluster, patch); !ok {
		t.Fatalf("the patch %s failed:\n%s", patch, output)
	}
}

func TestAdmissionRefusesBadPlacementWithAllFourCauses(t *testing.T) {
	t.Parallel()
	var fields []string
	for _, details := range []string{"clusterConfig.value.controlPlane", "workerConfig.value"} {
		for _, name := range []string{"cluster", "subnets"} {
			fields = append(fields, "spec.topology.variables."+details+".nutanix.machineDetails."+name)
		}
	}
	faults := map[string]func(object.Object){
		"FieldValueForbidden": func(placedTwice object.Object) {
			placedTwice.Set(controlPlaneDomains, []string{"fd-1"})
			placedTwice.Set(deployments+"[md-0].failureDomain", "fd-1")
		},
		"FieldValueRequired": func(notPlaced object.Object) {
			for _, details := range []string{controlPlaneDetails, workerDetails} {
				notPlaced.Delete(details + ".cluster")
				notPlaced.Delete(details + ".subnets")
			}
		},
	}
	for version, spell := range apiVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
			spell(cluster)
			for reason, fault := range faults {
				expectDenied(t, ns, cluster, fault, fields...)

				faulty := cluster.Clone()
				fault(faulty)
				_, err := ns.DryRun(faulty)
				var status *apierrors.StatusError
				if !errors.As(err, &status) || !apierrors.IsInvalid(err) {
					t.Fatalf("want an Invalid status, got %v", err)
				}
				var got []string
				for _, cause := range status.Status().Details.Causes {
					got = append(got, cause.Field)
					if string(cause.Type) != reason {
						t.Errorf("%s is %s, want %s", cause.Field, cause.Type, reason)
					}
				}
				if diff := cmp.Diff(fields, got); diff != "" {
					t.Errorf("causes (-want +got):\n%s", diff)
				}
			}
			if output := expectApplied(t, ns, cluster); strings.Contains(output, "spec.") || strings.Contains(output, "topopatch") {
				t.Errorf("a valid Cluster got a warning:\n%s", output)
			}
			ns.Reconciled(cluster)
		})
	}
}

// classWithDomain gives the shipped class's workers a failure domain.
func classWithDomain(t *testing.T) object.Object {
	t.Helper()
	class := harness.One(t, harness.Load(t, nutanixClass, nil), "ClusterClass")
	class.Items("spec.workers.machineDeployments")[0].Set("failureDomain", "fd-1")
	return class
}

func unplaceWorkers(cluster object.Object) {
	cluster.Delete(workerDetails + ".cluster")
	cluster.Delete(workerDetails + ".subnets")
}

func TestAdmissionCountsTheFailureDomainOfTheClass(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
	ns.Apply(classWithDomain(t))
	expectDenied(t, ns, cluster, func(object.Object) {}, `"cluster" must not be set when failureDomain is configured`)
	unplaceWorkers(cluster)
	expectApplied(t, ns, cluster)
	harness.Equal(t, ns.Reconciled(cluster).Workers["md-0"].Owner, "spec.template.spec.failureDomain", "fd-1")
}

// The webhook is off here, as it is for an edit to a class.
func TestValidateTopologySeesTheFailureDomainOfAPool(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(t *testing.T, ns *harness.Namespace, cluster object.Object){
		"its own": func(_ *testing.T, _ *harness.Namespace, cluster object.Object) {
			cluster.Set(deployments+"[md-0].failureDomain", "fd-1")
		},
		"its class's": func(t *testing.T, ns *harness.Namespace, _ object.Object) { ns.Apply(classWithDomain(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, cluster := setUp(t, nutanixClass, nutanixExample)
			place(t, ns, cluster)
			ns.Apply(cluster)
			harness.Contains(t, ns.Refused(cluster), `"subnets" must not be set when failureDomain is configured`, "md-0")

			unplaceWorkers(cluster)
			ns.Apply(cluster)
			ns.Reconciled(cluster)
		})
	}
}

func TestAdmissionKeepsTheEndpoint(t *testing.T) {
	t.Parallel()
	for version, spell := range apiVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
			spell(cluster)
			other := object.Object{"host": "192.0.2.99", "port": 6443}
			expectDenied(t, ns, cluster, setting("spec.controlPlaneEndpoint", other), "[endpoint-mismatch]")
			expectApplied(t, ns, cluster)
			ns.Reconciled(cluster)

			// What Cluster API does once the provider reports the infrastructure ready.
			host := cluster.Text(endpoint + ".host")
			expectPatched(t, ns, cluster, `{"spec": {"controlPlaneEndpoint": {"host": "`+host+`", "port": 6443}}}`)
			for _, edit := range []func(object.Object){
				setting(endpoint+".host", "192.0.2.99"),
				setting(endpoint+".port", 8443),
				removing(clusterConfig + ".nutanix"),
				setting("spec.controlPlaneEndpoint", other),
			} {
				expectDenied(t, ns, cluster, edit, "[endpoint-changed]", host+":6443")
			}
			blank := map[string]string{"v1beta1": `{"host": "", "port": 0}`, "v1beta2": "null"}[version]
			output, _ := mergePatch(ns, cluster, fmt.Sprintf(`{"spec": {"controlPlaneEndpoint": %s}}`, blank))
			harness.Contains(t, output, "[endpoint-changed]", "cannot be removed")
			harness.Equal(t, ns.Get(cluster), "spec.controlPlaneEndpoint", "{host: "+host+", port: 6443}")
		})
	}
}

func TestAdmissionWantsAnAnnotationToChangeEncryption(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)

	const encryption = clusterConfig + ".encryptionAtRest"
	for _, step := range []struct {
		to   string
		edit func(object.Object)
	}{
		{"aescbc", setting(encryption, object.Object{})},
		{"secretbox", setting(encryption+".providers", object.List{{"secretbox": object.Object{}}})},
		{"none", removing(encryption)},
	} {
		expectDenied(t, ns, cluster, step.edit, "[encryption-changed]", "allow-encryption-change="+step.to)
		step.edit(cluster)
		cluster.Set(allowEncryptionChange, step.to)
		expectApplied(t, ns, cluster)
	}
}

func TestAdmissionJudgesAMoveToAClassWithoutTopopatch(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
	applyTheirClass(t, ns)
	cluster.Set(clusterConfig+".encryptionAtRest", object.Object{})
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)

	expectDenied(t, ns, cluster, func(leaving object.Object) {
		leaving.Set("spec.topology.classRef.name", "theirs")
		leaving.Delete("spec.topology.variables")
	}, "[encryption-changed]", "[virtual-ip-changed]")
}

func TestAdmissionWantsAnAnnotationToCutAClusterOff(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)
	for change, edit := range map[string]func(object.Object){
		"virtual-ip:none":         removing(endpoint + ".virtualIP"),
		"pod-range:100.64.0.0/16": setting("spec.clusterNetwork.pods.cidrBlocks", []string{"100.64.0.0/16"}),
	} {
		expectDenied(t, ns, cluster, edit, "topopatch.io/allow-change="+change)
		edit(cluster)
		cluster.Set(allowChange, change)
		expectApplied(t, ns, cluster)
	}
}

func TestAdmissionKeepsImmutableAWSFields(t *testing.T) {
	t.Parallel()
	for provider, files := range map[string][2]string{"aws": {awsClass, awsExample}, "eks": {eksClass, eksExample}} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			ns, cluster := setUpGuarded(t, files[0], files[1])
			at := clusterConfig + "." + provider
			cluster.Set(at+".identityRef", object.Object{"kind": "AWSClusterRoleIdentity", "name": "team"})
			cluster.Set(at+".network.vpc.id", "vpc-0123456789abcdef0")
			cluster.Set(at+".network.subnets", object.List{{"id": "subnet-0123456789abcdef0"}, {"id": "subnet-0123456789abcdef1"}})
			expectApplied(t, ns, cluster)
			ns.Reconciled(cluster)

			edits := map[string]func(object.Object){
				"spec.region cannot change":          setting(at+".region", "us-east-2"),
				"spec.network.vpc.id cannot change":  setting(at+".network.vpc.id", "vpc-0123456789abcdef1"),
				"spec.identityRef cannot be removed": removing(at + ".identityRef"),
			}
			if provider == "aws" {
				edits["scheme cannot change"] = setting(at+".controlPlaneLoadBalancer.scheme", "internal")
			}
			for message, edit := range edits {
				expectDenied(t, ns, cluster, edit, "[immutable-field]", message)
			}
			expectDenied(t, ns, cluster, setting(at+".identityRef.name", "other"), "[account-changed]")
			cluster.Set(at+".identityRef.name", "other")
			cluster.Set(allowChange, "aws-identity:AWSClusterRoleIdentity/other")
			expectApplied(t, ns, cluster)
		})
	}
}

// The real KubeadmControlPlane webhook confirms the refusal, and the way back stays open.
func TestAdmissionRefusesARebaseThatKubeadmWouldRefuse(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	objects := harness.Load(t, nutanixClass, nil)
	class, template := harness.One(t, objects, "ClusterClass"), harness.One(t, objects, "KubeadmControlPlaneTemplate")
	template.Set("metadata.name", "next")
	template.Set("spec.template.spec.kubeadmConfigSpec.clusterConfiguration.certificatesDir", "/etc/pki/kubernetes")
	class.Set("metadata.name", "next")
	class.Set("spec.controlPlane.templateRef.name", "next")
	ns.Apply(template, class)
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)

	rebase := setting("spec.topology.classRef.name", "next")
	rebased := cluster.Clone()
	rebase(rebased)
	expectApplied(t, ns, rebased)
	harness.Contains(t, ns.Refused(rebased), "certificatesDir", "cannot be modified")

	guard(ns, cluster)
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)
	expectDenied(t, ns, cluster, rebase, "[immutable-field]", "certificatesDir cannot be added")
}

func TestAdmissionRefusesWhatAnotherClusterHas(t *testing.T) {
	t.Parallel()
	ns, first := setUpGuarded(t, nutanixClass, nutanixExample)
	expectDenied(t, ns, first, setting(endpoint+".host", "192.0.2.10"), "[example-endpoint]")
	expectApplied(t, ns, first)
	ns.Reconciled(first)

	second := first.Clone()
	second.Set("metadata.name", "second")
	expectDenied(t, ns, second, func(object.Object) {}, "[address-taken] Cluster demo", "[prism-secret-shared] Cluster demo")
	expectApplied(t, ns, harness.SetApart(second))
}

func TestAdmissionWarns(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
	cluster.Set(workerDetails+".image.name", "golden")
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)

	// Cluster API refuses an upgrade while no control plane runs, unless told not to check.
	cluster.Set("metadata.annotations[unsafe.topology.cluster.x-k8s.io/disable-update-version-check]", "")
	cluster.Set("spec.topology.version", "v1.35.0")
	cluster.Set(controlPlaneDetails+".image.name", "ubuntu-24.04-kube-v1.35.0")
	output := expectApplied(t, ns, cluster)
	harness.Contains(t, output, "Warning:", "workerConfig.value.nutanix.machineDetails.image: [image-not-upgraded]")
	if strings.Count(output, "[image-not-upgraded]") != 1 {
		t.Errorf("want a warning for the workers alone:\n%s", output)
	}
}

func TestAdmissionNeverTrapsACluster(t *testing.T) {
	t.Parallel()
	for version, spell := range apiVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ns, valid := setUp(t, nutanixClass, nutanixExample)
			cluster := valid.Clone()
			spell(cluster)
			expectApplied(t, ns, cluster)
			ns.Reconciled(cluster)
			cluster.Set(workerDetails+".memorySize", "1Gi")
			expectApplied(t, ns, cluster)
			guard(ns, valid)

			expectDenied(t, ns, cluster, setting(workerDetails+".systemDiskSize", "1Gi"), "systemDiskSize: [machine-too-small]")
			cluster.Set(deployments+"[md-0].replicas", 5)
			cluster.Set("spec.topology.controlPlane.replicas", 5)
			harness.Contains(t, expectApplied(t, ns, cluster), "Warning:", "memorySize: [machine-too-small]")
			cluster.Set(workerDetails+".vcpuSockets", 16)
			expectApplied(t, ns, cluster)
			expectPatched(t, ns, cluster, `{"spec": {"paused": true}}`)
			expectPatched(t, ns, cluster, `{"metadata": {"finalizers": ["example.com/hold"]}}`)

			// The requests of `clusterctl move`: create a copy, unpause it, and delete the source.
			target, _ := setUpGuarded(t, nutanixClass, nutanixExample)
			if output, ok := target.Kubectl(cluster, "create", "-f", "-"); ok {
				t.Fatalf("the faulty Cluster was admitted as a new one:\n%s", output)
			}
			moved := ns.Get(cluster)
			moved.Set("metadata", object.Object{"name": cluster.Name()})
			if version == "v1beta1" {
				moved.Set("spec.infrastructureRef.namespace", target.Name)
				moved.Set("spec.controlPlaneRef.namespace", target.Name)
			}
			target.Accepted(moved, "create", "-f", "-")
			expectPatched(t, target, cluster, `{"spec": {"paused": false}}`)
			expectPatched(t, ns, cluster, `{"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}}`)
			ns.Accepted(cluster, "delete", "--wait=false", "-f", "-")
			expectPatched(t, ns, cluster, `{"metadata": {"finalizers": null}}`)
			output, _ := ns.Kubectl(cluster, "get", "-f", "-")
			harness.Contains(t, output, "NotFound")
		})
	}
}

func TestAdmissionOutageLetsAClusterBePausedAndDeleted(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	expectApplied(t, ns, cluster)
	ns.Reconciled(cluster)
	scaled := cluster.Clone()
	scaled.Set(deployments+"[md-0].replicas", 5)
	ns.BreakWebhook(scaled)

	expectPatched(t, ns, cluster, `{"spec": {"paused": true}}`)
	ns.Accepted(cluster, "delete", "--wait=false", "-f", "-")
	expectPatched(t, ns, cluster, `{"metadata": {"finalizers": null}}`)
}

func TestAdmissionLeavesOtherClustersAlone(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpGuarded(t, nutanixClass, nutanixExample)
	applyTheirClass(t, ns)

	// With our class, the templates' placeholders would be refused.
	cluster.Set("spec.topology.variables", object.List{{"name": "clusterConfig", "value": object.Object{}}})
	expectDenied(t, ns, cluster, func(object.Object) {}, "[placeholder]")
	cluster.Delete("spec.topology.variables")
	for _, name := range []string{"theirs", "missing"} {
		cluster.Set("metadata.name", name)
		cluster.Set("spec.topology.classRef.name", name)
		output := ns.Accepted(cluster, "apply", "--dry-run=server", "-f", "-")
		if strings.Contains(output, "topopatch") {
			t.Errorf("topopatch spoke of a Cluster that is not its own:\n%s", output)
		}
	}
}
