package recovery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

var (
	ccmSet        = named("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "demo-nutanix-ccm")
	ccmDeployment = named("apps/v1", "Deployment", "nutanix-cloud-controller-manager")
	ccmSecret     = named("v1", "Secret", "nutanix-ccm-credentials")
	login         = secret("login", map[string]string{"username": "puller", "password": "dummy"})
)

func viewer(password string) object.Object {
	const format = `[{"type": "basic_auth", "data": {"prismCentral": {"username": "viewer", "password": %q}}}]`
	return secret("viewer", map[string]string{"credentials": fmt.Sprintf(format, password)})
}

func withCCM(ns *harness.Namespace, cluster object.Object) {
	ns.Apply(viewer("first"))
	cluster.Set(clusterConfig+".addons.ccm", object.Object{"credentials": object.Object{"secretRef": object.Object{"name": "viewer"}}})
}

func withLogin(ns *harness.Namespace, cluster object.Object, url string) {
	ns.Apply(login)
	cluster.Set(clusterConfig+".globalImageRegistryMirror.url", url)
	cluster.Set(clusterConfig+".globalImageRegistryMirror.credentials.secretRef.name", login.Name())
}

// stored is a Cluster that the released binary has set up from the released class and example.
type stored struct {
	ns      *harness.Namespace
	cluster object.Object
	before  harness.Topology
}

func store(t *testing.T, provider string, edit func(*harness.Namespace, object.Object)) stored {
	t.Helper()
	released, err := filepath.Rel(harness.Root(), os.Getenv("TOPOPATCH_RELEASED"))
	check(t, err)
	ns := harness.NewNamespace(t)
	ns.Apply(harness.Load(t, filepath.Join(released, "clusterclass", provider, "clusterclass.yaml"), nil)...)
	example := harness.Load(t, filepath.Join(released, "examples", provider, "cluster.yaml"), map[string]string{"CLUSTER_NAME": "demo"})
	cluster := harness.One(t, example, "Cluster")
	if provider != "eks" {
		cluster.Set(clusterConfig+".encryptionAtRest", object.Object{})
	}
	edit(ns, cluster)
	ns.Apply(cluster)
	return stored{ns, cluster, ns.Reconciled(cluster)}
}

// expectUnrolled scales a pool, which takes a reconcile that has passed the webhook and every hook.
func (s stored) expectUnrolled(t *testing.T) {
	t.Helper()
	s.cluster.Set("spec.topology.workers.machineDeployments[md-0].replicas", 7)
	s.ns.Apply(s.cluster)
	after := s.ns.Reconciled(s.cluster)
	harness.Equal(t, after.Workers["md-0"].Owner, "spec.replicas", "7")
	harness.ExpectRolled(t, s.before, after)
}

func hasNoOwner(o object.Object) error {
	if owners := o.Items("metadata.ownerReferences"); len(owners) > 0 {
		return fmt.Errorf("it has the owners %v", owners)
	}
	return nil
}

func TestAnUpgradeFromTheReleaseLosesAndRollsNothing(t *testing.T) {
	group := &process.Group{Dir: t.TempDir()}
	t.Cleanup(group.Stop)
	workload, err := apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS"))
	check(t, err)
	check(t, topopatch.unguard(t.Context()))
	// The tests that follow need the binary under test, even if this one fails half way.
	upgrade := sync.OnceFunc(func() {
		ctx := context.Background()
		check(t, errors.Join(topopatch.start(ctx, ""), topopatch.guard(ctx)))
	})
	t.Cleanup(upgrade)
	check(t, topopatch.start(t.Context(), filepath.Join(os.Getenv("TOPOPATCH_RELEASED"), "topopatch")))

	t.Log("the release sets up Clusters, two of them with a login that is now refused")
	full := store(t, "nutanix", func(ns *harness.Namespace, cluster object.Object) {
		withCCM(ns, cluster)
		withLogin(ns, cluster, "http://mirror.example.com")
	})
	full.ns.Provision(full.before, workload)
	ccm := full.ns.Delivered(workload, ccmDeployment, "kind", "Deployment")
	eks := store(t, "eks", func(ns *harness.Namespace, cluster object.Object) {
		withLogin(ns, cluster, "https://mirror.example.com")
	})
	want := full.ns.Get(key).Text("data.config")
	// The release adopted a key of the user's, and it is paused during the upgrade.
	adopted := store(t, "nutanix", func(ns *harness.Namespace, _ object.Object) {
		own := key.Clone()
		own.Set("data.config", want)
		ns.Apply(own)
	})
	adopted.cluster.Set("spec.paused", true)
	adopted.ns.Apply(adopted.cluster)
	moved := store(t, "nutanix", func(ns *harness.Namespace, cluster object.Object) {
		withLogin(ns, harness.SetApart(cluster), "https://mirror.example.com")
	})
	backups := map[*harness.Namespace]object.Object{}
	for _, s := range []stored{full, adopted} {
		if backups[s.ns] = save(t, s.ns, key); hasNoOwner(backups[s.ns]) == nil {
			t.Fatal("the release gave the key no owner, so this test shows nothing")
		}
	}

	t.Log("after the upgrade, the keys have no owner and nothing rolls")
	upgrade()
	for _, s := range []stored{full, adopted} {
		s.ns.WaitFor(key, hasNoOwner)
	}
	adopted.cluster.Set("spec.paused", false)
	for _, s := range []stored{full, eks, adopted} {
		s.expectUnrolled(t)
	}
	full.ns.HasCondition(full.cluster, keyReady, "Ready")

	t.Log("the CCM's set has the new selector, and delivers to the CCM that has been there all along")
	full.ns.WaitFor(ccmSet, harness.Has("spec.clusterSelector.matchLabels[topopatch.io/cluster-name]"))
	full.ns.Apply(viewer("second"))
	full.ns.Delivered(workload, ccmSecret, "data.credentials", full.ns.Get(viewer("")).Text("data.credentials"))
	now := full.ns.Delivered(workload, ccmDeployment, "metadata.uid", ccm.Text("metadata.uid"))
	if fmt.Sprint(now["spec"]) != fmt.Sprint(ccm["spec"]) {
		t.Errorf("the CCM was %v, and is %v", ccm["spec"], now["spec"])
	}

	t.Log("a key outlives its Cluster, and a backup that the release gave an owner can be restored")
	adopted.ns.Delete(adopted.cluster)
	expectKey(t, adopted.ns, want)
	for _, backup := range backups {
		ns := harness.NewNamespace(t)
		backup.Delete("metadata.namespace")
		ns.Accepted(backup, "apply", "-f", "-")
		expectKey(t, ns, want)
	}

	t.Log("the changelog's remaining steps work with the commands that it gives")
	steps := newProcedure(t)
	steps.backUpKey(full, want)
	steps.validate(full, eks, moved)
	steps.moveToVersion2(moved)
	steps.updateGoldenFiles()
}
