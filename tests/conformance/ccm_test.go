package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const ccm = clusterConfig + ".addons.ccm"

var (
	ccmPayload   = ref("Secret", "demo-nutanix-ccm-credentials")
	ccmManifests = ref("ConfigMap", "demo-nutanix-ccm")
	ccmSet       = named("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "demo-nutanix-ccm")

	deliveredSecret     = ref("Secret", "nutanix-ccm-credentials")
	deliveredDeployment = named("apps/v1", "Deployment", "nutanix-cloud-controller-manager")
)

func named(apiVersion, kind, name string) object.Object {
	o := ref(kind, name)
	o["apiVersion"] = apiVersion
	return o
}

// viewer has white space that a JSON printer would not keep.
func viewer(password string) object.Object {
	quoted, _ := json.Marshal(password)
	const format = `[ {"type":"basic_auth",  "data": {"prismCentral": {"username": "viewer", "password": %s}}} ]` + "\r\n"
	return secret("viewer", map[string]string{"credentials": fmt.Sprintf(format, quoted)})
}

func setUpWithCCM(t *testing.T) (*harness.Namespace, object.Object) {
	t.Helper()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	cluster.Set(ccm, object.Object{"credentials": object.Object{"secretRef": object.Object{"name": "viewer"}}})
	return ns, cluster
}

func TestTheCCMArrivesWithItsSecret(t *testing.T) {
	t.Parallel()
	t.Run("in a workload cluster", func(t *testing.T) {
		t.Parallel()
		group := &process.Group{Dir: t.TempDir()}
		t.Cleanup(group.Stop)
		workload, err := apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS"))
		if err != nil {
			t.Fatal(err)
		}
		expectDelivery(t, workload)
	})
	t.Run("in a self-managed cluster", func(t *testing.T) {
		t.Parallel()
		expectDelivery(t, harness.Server)
	})
}

func expectDelivery(t *testing.T, workload *apiserver.Server) {
	ns, cluster := setUpWithCCM(t)
	ns.Apply(viewer(password), cluster)
	ns.Provision(ns.Reconciled(cluster), workload)

	expectCredentials := func(password string) {
		t.Helper()
		ns.Delivered(workload, deliveredSecret, "data.credentials", ns.Get(viewer(password)).Text("data.credentials"))
	}
	expectCredentials(password)
	const container = "spec.template.spec.containers[nutanix-cloud-controller-manager]"
	deployment := ns.Delivered(workload, deliveredDeployment, container+".env[KUBERNETES_SERVICE_HOST].value", "192.0.2.10")
	account := deployment.Text("spec.template.spec.serviceAccountName")
	ns.Delivered(workload, ref("ServiceAccount", account), "metadata.name", account)
	const rbac, role = "rbac.authorization.k8s.io/v1", "system:cloud-controller-manager"
	ns.Delivered(workload, named(rbac, "ClusterRole", role), "metadata.name", role)
	ns.Delivered(workload, named(rbac, "ClusterRoleBinding", role), "subjects["+account+"].namespace", "kube-system")
	configMap := ref("ConfigMap", deployment.Text("spec.template.spec.volumes[config].configMap.name"))
	config := ns.Delivered(workload, configMap, "kind", "ConfigMap").Text("data[nutanix_config.json]")
	harness.Equal(t, harness.Parse(t, config)[0], "prismCentral", `
address: prism.example.com
port: 9440
insecure: false
credentialRef: {kind: Secret, name: nutanix-ccm-credentials, namespace: kube-system}`)

	ns.Apply(viewer(rotated))
	expectCredentials(rotated)

	const image = "registry.example.com/ccm:v1"
	cluster.Set(ccm+".image", image)
	ns.Apply(cluster)
	ns.Delivered(workload, deliveredDeployment, container+".image", image)

	// The manual's way to restore what was deleted in the workload cluster.
	if err := workload.Client.Delete(t.Context(), deployment.Unstructured()); err != nil {
		t.Fatal(err)
	}
	ns.Delete(ccmSet)
	ns.Delivered(workload, deliveredDeployment, container+".image", image)
	ns.ExpectUnspoken(canary)
}

func TestTheCCMsObjectsFollowTheCluster(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpWithCCM(t)
	ns.Apply(cluster)
	ns.Blocked(cluster, `Secret "viewer" does not exist`)
	ns.Apply(secret("viewer", map[string]string{"credentials": "viewer:" + password}))
	ns.Blocked(cluster, `Secret "viewer" has something other than a JSON list`)
	ns.ExpectUnspoken(canary)
	ns.Apply(viewer(password))
	live := ns.Reconciled(cluster).Cluster
	expectUsersOwn(t, ns, viewer(password))

	input, _ := json.Marshal(cluster)
	credentials, _ := json.Marshal(viewer(password))
	rendered := harness.Render(t, string(input)+"\n---\n"+string(credentials), nutanixClass)
	if printed := fmt.Sprint(rendered); strings.Contains(printed, canary) {
		t.Errorf("render prints the password: %s", printed)
	}
	for _, o := range []object.Object{ccmPayload, ccmManifests, ccmSet} {
		ns.WaitFor(o, ownedBy(live))
		ns.Delete(o)
		again := ns.WaitFor(o, ownedBy(live))
		field := map[string]string{"Secret": "type", "ConfigMap": "data", "ClusterResourceSet": "spec"}[o.Kind()]
		if diff := cmp.Diff(again[field], harness.One(t, rendered, o.Kind())[field]); diff != "" {
			t.Errorf("%s (-live +render):\n%s", o.ID(), diff)
		}
	}

	cluster.Set(ccm+".install", false)
	ns.Apply(cluster)
	for _, o := range []object.Object{ccmSet, ccmManifests, ccmPayload} {
		ns.Gone(o)
	}
	ns.Get(viewer(password))
	ns.ExpectUnspoken(canary)
}

func TestTheCCMsPasswordReachesNoClusterWithCopiedLabels(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpWithCCM(t)
	ns.Apply(viewer(password), cluster)
	ns.Reconciled(cluster)
	const ours = "metadata.labels[topopatch.io/cluster-name]"
	binding := named("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSetBinding", "demo")
	ns.WaitFor(binding, harness.Has("spec.clusterName"))

	twin := named("cluster.x-k8s.io/v1beta2", "Cluster", "twin")
	twin.Set("spec.infrastructureRef", object.Object{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "NutanixCluster", "name": "twin"})
	twin.Set("metadata.labels", ns.Get(cluster).At("metadata.labels"))

	t.Log("without the webhook, the loop takes our label off")
	ns.Apply(twin)
	live := ns.WaitFor(twin, func(live object.Object) error {
		if harness.Has(ours)(live) == nil {
			return errors.New("it has the label")
		}
		return nil
	})
	harness.Equal(t, live, "metadata.labels[cluster.x-k8s.io/cluster-name]", "demo")
	harness.Equal(t, ns.Get(ccmSet), "spec.clusterSelector", "{matchLabels: {topopatch.io/cluster-name: demo}}")

	t.Log("with it, the label is refused, and the others select nothing")
	guard(ns, cluster)
	twin.Set("metadata.name", "third")
	expectDenied(t, ns, twin, func(object.Object) {}, "remove the label topopatch.io/cluster-name")
	twin.Delete(ours)
	expectApplied(t, ns, twin)
	// The set is reconciled again for every Cluster that it selects.
	ns.Delete(binding)
	ns.Delete(ccmSet)
	ns.WaitFor(binding, harness.Has("spec.clusterName"))
	output, _ := ns.Kubectl(nil, "get", "clusterresourcesetbinding", "third")
	harness.Contains(t, output, "NotFound")
}

func TestTheCCMIsWithheldWhileAHelmChartProxyInstallsIt(t *testing.T) {
	t.Parallel()
	ns, cluster := setUpWithCCM(t)
	crd := harness.Load(t, "tests/conformance/testdata/helmchartproxy-crd.yaml", nil)[0]
	if err := harness.Server.Client.Create(t.Context(), crd.Unstructured()); err != nil {
		t.Fatal(err)
	}
	proxy := named("addons.cluster.x-k8s.io/v1alpha1", "HelmChartProxy", "by-caren")
	proxy.Set("spec.chartName", "nutanix-cloud-provider")
	proxy.Set("spec.clusterSelector.matchLabels[cluster.x-k8s.io/cluster-name]", "demo")
	ns.Eventually(func(context.Context) error {
		_, err := ns.DryRun(proxy)
		return err
	})
	ns.Apply(proxy, viewer(password), cluster)
	live := ns.Reconciled(cluster).Cluster
	ns.Warned(cluster, "CcmWithheld", "HelmChartProxy by-caren")
	ns.Gone(ccmSet)

	ns.Delete(proxy)
	ns.WaitFor(ccmSet, ownedBy(live))
}
