package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
)

const (
	everything     = "--values=testdata/everything.yaml"
	clusterConfig  = "spec.topology.variables[clusterConfig].value"
	startupTimeout = "spec.controlPlane.healthCheck.checks.nodeStartupTimeoutSeconds"
	unreachable    = `failed calling webhook "clusters.topopatch.io"`
)

var (
	binary       = os.Getenv("TOPOPATCH_BIN")
	nutanixClass = named(core, "ClusterClass", "default", "topopatch-nutanix-v2")
)

func TestFromInstallToUninstall(t *testing.T) {
	ns := harness.NewNamespace(t)
	install := []string{"upgrade", "--install", "topopatch", helm.Chart(), helm.Image, everything}
	runHelm(t, install...)
	t.Cleanup(func() { runHelm(t, "uninstall", "topopatch", "--ignore-not-found") })

	t.Log("Cluster API copes with an extension whose Pods come later")
	issueCertificates(t)
	awaitDiscovered(t, "False")
	old := []*pod{startPod(t, "topopatch", binary), startPod(t, "topopatch", binary)}
	startPod(t, "topopatch-render", binary).terminate(t)
	awaitDiscovered(t, "True")
	first := expectWorking(t, ns, "first")

	t.Log("the namespace does enforce the restricted profile")
	privileged := podOf(t, "topopatch")
	privileged.Delete("spec.containers[manager].securityContext.capabilities")
	err := harness.Server.Client.Create(t.Context(), privileged.Unstructured(), client.DryRunAll)
	harness.Contains(t, fmt.Sprint(err), `violates PodSecurity "restricted`)

	t.Log("an upgrade's schema gets past Cluster API's cache, which the old Pods have filled")
	next, description := withAnotherSchema(t)
	// The class stands for one of an earlier release, which the upgrade must leave as it is.
	check(t, mergePatch(t, nutanixClass, `{"spec": {"controlPlane": {"healthCheck": {"checks": {"nodeStartupTimeoutSeconds": 901}}}}}`))
	runHelm(t, append(install, "--set=image.tag=next")...)
	harness.Equal(t, must(get(t.Context(), nutanixClass))(t), startupTimeout, "901")
	var current []*pod
	for _, leaving := range old {
		current = append(current, startPod(t, "topopatch", next))
		leaving.terminate(t)
	}
	eventually(t, func(ctx context.Context) error {
		if got := publishedDescription(t); got != description {
			return fmt.Errorf("the class still says %q", got)
		}
		return nil
	})
	awaitDiscovered(t, "True")

	t.Log("with topopatch down, a Cluster can be paused and deleted, but not changed")
	for _, p := range current {
		p.kill()
	}
	harness.Contains(t, fmt.Sprint(patch(t, ns, first, `{"spec": {"topology": {"controlPlane": {"replicas": 5}}}}`)), unreachable)
	expectSkipped(t, ns, first)
	check(t, patch(t, ns, first, `{"spec": {"paused": true}}`))
	check(t, patch(t, ns, first, `{"spec": {"paused": false}}`))
	ns.Delete(first)

	t.Log("from cold, Cluster API first")
	restartCoreAndAwait(t, "registry warmup failed")
	replica := startPod(t, "topopatch", binary)
	expectWorking(t, ns, "second")

	t.Log("from cold, topopatch first")
	replica.kill()
	coreManager().Stop()
	replica = startPod(t, "topopatch", binary)
	restartCoreAndAwait(t, "registry is warmed up")
	third := expectWorking(t, ns, "third")

	t.Log("uninstalling, even with both down, frees Cluster API and keeps the classes")
	replica.kill()
	coreManager().Stop()
	runHelm(t, "uninstall", "topopatch")
	expectGone(t, extensionConfig)
	expectGone(t, webhookConfigs...)
	restartCoreAndAwait(t, "registry is warmed up")
	for _, o := range harness.Load(t, "clusterclass/nutanix/clusterclass.yaml", nil) {
		must(get(t.Context(), named(o.Text("apiVersion"), o.Kind(), "default", o.Name())))(t)
	}
	ns.Get(named("v1", "Secret", "", "third-encryption-config"))

	t.Log("a new release, with certificates of the user's own, takes the classes and Clusters back")
	ca := filepath.Join(t.TempDir(), "ca.crt")
	check(t, os.WriteFile(ca, storeCertificate(t, "own", "topopatch."+namespace+".svc"), 0o600))
	eventually(t, func(context.Context) error {
		return patch(t, ns, third, `{"metadata": {"labels": {"webhooks": "up"}}}`)
	})
	install = append(install, "--set=tls.existingSecret=own,render.enabled=false", "--set-file=tls.caBundle="+ca)
	runHelm(t, install...)
	startPod(t, "topopatch", binary)
	expectWorking(t, ns, "fourth")
	// The webhook judges an edit to a class, so that needs a running Pod.
	runHelm(t, append(install, "--set=clusterClasses.update=true", "--force-conflicts")...)
	harness.Equal(t, must(get(t.Context(), nutanixClass))(t), startupTimeout, "900")
	check(t, patch(t, ns, third, `{"spec": {"topology": {"controlPlane": {"replicas": 5}}}}`))
	harness.Equal(t, ns.Reconciled(third).ControlPlane, "spec.replicas", "5")
}

// newCluster has no workers, whose deletion would wait for a garbage collector.
func newCluster(t *testing.T, name string) object.Object {
	cluster := harness.SetApart(harness.One(t, harness.Example(t, "examples/nutanix/cluster.yaml", map[string]string{"CLUSTER_NAME": name}), "Cluster"))
	cluster.Set("spec.topology.classRef.namespace", "default")
	cluster.Delete("spec.topology.workers")
	cluster.Set(clusterConfig+".encryptionAtRest.providers", object.List{{"secretbox": object.Object{}}})
	return cluster
}

// expectWorking shows the webhook, the loop and the hooks at work on a new Cluster, and returns it.
func expectWorking(t *testing.T, ns *harness.Namespace, name string) object.Object {
	t.Helper()
	cluster := newCluster(t, name)
	bad := cluster.Clone()
	bad.Set(clusterConfig+".controlPlane.nutanix.machineDetails.memorySize", "1Gi")
	eventually(t, func(context.Context) error {
		if _, err := ns.DryRun(bad); !strings.Contains(fmt.Sprint(err), "[machine-too-small]") {
			return fmt.Errorf("want the webhook's refusal, got %v", err)
		}
		return nil
	})
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)
	harness.Equal(t, got.Infrastructure, "spec.controlPlaneEndpoint.host", cluster.Text(clusterConfig+".nutanix.controlPlaneEndpoint.host"))
	ns.Get(named("v1", "Secret", "", name+"-encryption-config"))
	return cluster
}

// expectSkipped checks, while every call of the webhook fails, which requests make one.
func expectSkipped(t *testing.T, ns *harness.Namespace, ours object.Object) {
	t.Helper()
	for body, isCalled := range map[string]bool{
		`{"metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}}}`:           false,
		`{"spec": {"controlPlaneEndpoint": {"host": "192.0.2.99", "port": 6443}}}`:  true,
		`{"spec": {"clusterNetwork": {"pods": {"cidrBlocks": ["172.22.0.0/16"]}}}}`: true,
	} {
		expectCall(t, body, patch(t, ns, ours, body), isCalled)
	}

	unmanaged := harness.NewNamespace(t)
	check(t, mergePatch(t, named("v1", "Namespace", "", unmanaged.Name), `{"metadata": {"labels": {"example.com/unmanaged": ""}}}`))
	eventually(t, func(context.Context) error {
		_, err := unmanaged.DryRun(newCluster(t, "outside"))
		return err
	})
	foreign := func(variables ...object.Object) func(object.Object) {
		return func(cluster object.Object) {
			cluster.Set("spec.topology.classRef.name", "foreign")
			cluster.Set("spec.topology.variables", variables)
			if variables == nil {
				cluster.Delete("spec.topology.variables")
			}
		}
	}
	for name, edit := range map[string]func(object.Object){
		"ours": func(object.Object) {},
		"no-topology": func(cluster object.Object) {
			cluster.Set("spec", object.Object{"infrastructureRef": ns.Get(ours).At("spec.infrastructureRef")})
		},
		"no-variables":    foreign(),
		"other-variables": foreign(object.Object{"name": "region", "value": "north"}),
		"exempt":          func(object.Object) {},
		"labelled":        func(cluster object.Object) { cluster.Set("metadata.labels[example.com/caren]", "") },
	} {
		cluster := newCluster(t, name)
		edit(cluster)
		_, err := ns.DryRun(cluster)
		expectCall(t, name, err, name == "ours")
	}

	leaving := newCluster(t, "leaving")
	leaving.Set("metadata.labels[example.com/caren]", "")
	leaving.Set("metadata.finalizers", []string{"example.com/hold"})
	leaving.Set("spec.paused", true)
	ns.Apply(leaving)
	check(t, harness.Server.Client.Delete(t.Context(), ns.Get(leaving).Unstructured()))
	const unlabelAndScale = `{"metadata": {"labels": {"example.com/caren": null}}, "spec": {"topology": {"controlPlane": {"replicas": 5}}}}`
	expectCall(t, "a deleted Cluster", patch(t, ns, leaving, unlabelAndScale), false)
}

func expectCall(t *testing.T, request string, err error, isCalled bool) {
	t.Helper()
	if isCalled && !strings.Contains(fmt.Sprint(err), unreachable) || !isCalled && err != nil {
		t.Errorf("%s: want a call of the webhook to be %t, got %v", request, isCalled, err)
	}
}

func patch(t *testing.T, ns *harness.Namespace, cluster object.Object, body string) error {
	return mergePatch(t, named(core, "Cluster", ns.Name, cluster.Name()), body)
}

// restartCoreAndAwait returns once a new core manager has logged some text.
func restartCoreAndAwait(t *testing.T, text string) {
	t.Helper()
	old := coreManager()
	old.Stop()
	const all = 1 << 30
	before := old.Tail(all, text)
	manager := must(servers.Start(old.Name, old.Command()))(t)
	eventually(t, func(context.Context) error {
		if manager.Tail(all, text) == before {
			return errors.New("the manager has not logged " + text)
		}
		return nil
	})
}

func publishedDescription(t *testing.T) string {
	definitions := must(get(t.Context(), nutanixClass))(t).Items("status.variables[clusterConfig].definitions")
	return definitions[0].Text("schema.openAPIV3Schema.properties.addons.properties.cni.description")
}

// withAnotherSchema returns a copy of the binary with one description in capitals, and that text.
func withAnotherSchema(t *testing.T) (string, string) {
	t.Helper()
	old := publishedDescription(t)
	description := strings.ToUpper(old)
	content := must(os.ReadFile(binary))(t)
	if description == old || !bytes.Contains(content, []byte(old)) {
		t.Fatalf("the binary has no description %q to change", old)
	}
	path := filepath.Join(t.TempDir(), "topopatch")
	check(t, os.WriteFile(path, bytes.ReplaceAll(content, []byte(old), []byte(description)), 0o700))
	return path, description
}
