// Package recovery shows that a cluster's encryption key survives deletions, restores, a move, an
// outage and an upgrade. Its management cluster has the real garbage collector, and all of the
// chart's webhooks. The tests that stop topopatch take turns.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const (
	core          = "cluster.x-k8s.io/v1beta2"
	clusterConfig = "spec.topology.variables[clusterConfig].value"
	nutanixClass  = "clusterclass/nutanix/clusterclass.yaml"
	keyReady      = "EncryptionKeyReady"
	patience      = time.Minute
	record        = "metadata.annotations[topopatch.io/encryption-keys]"
)

var (
	key = named("v1", "Secret", "demo-encryption-config")
	// topopatch is that of harness.Server.
	topopatch *deployment
)

func TestMain(m *testing.M) {
	os.Exit(harness.MainWith(m, func(ctx context.Context, group *process.Group) (err error) {
		topopatch, err = deploy(ctx, group, harness.Server)
		return err
	}))
}

// deployment is one replica of topopatch in a management cluster.
type deployment struct {
	*harness.Installation

	group   *process.Group
	server  *apiserver.Server
	replica *process.Process
}

// deploy adds topopatch and the garbage collector to a server that has Cluster API.
func deploy(ctx context.Context, group *process.Group, server *apiserver.Server) (*deployment, error) {
	installation, err := harness.Install(ctx, group, server)
	if err != nil {
		return nil, err
	}
	d := &deployment{Installation: installation, group: group, server: server}
	return d, errors.Join(server.CollectGarbage(), d.start(ctx, ""), d.Register(ctx), d.guard(ctx))
}

// start runs a binary, or with "" the one under test, in place of any that runs.
func (d *deployment) start(ctx context.Context, binary string) (err error) {
	d.stop()
	// The next replica would wait for it to run out.
	lease := named("coordination.k8s.io/v1", "Lease", "topopatch").Unstructured()
	lease.SetNamespace("default")
	if err := d.server.Client.Delete(ctx, lease); client.IgnoreNotFound(err) != nil {
		return err
	}
	d.Binary = binary
	d.replica, err = d.Start("topopatch", "--log-level", "trace")
	return err
}

func (d *deployment) stop() {
	if d.replica != nil {
		d.replica.Stop()
	}
}

func (d *deployment) webhooks() object.List {
	return d.Webhooks("https://"+d.Address, d.server.Certificate.CABundle)
}

// guard creates the chart's webhooks, and waits until both kinds are in force.
func (d *deployment) guard(ctx context.Context) error {
	for _, config := range d.webhooks() {
		if err := d.server.Client.Create(ctx, config.Unstructured()); err != nil {
			return err
		}
	}
	return d.awaitWebhooks(true)
}

func (d *deployment) unguard(ctx context.Context) error {
	for _, config := range d.webhooks() {
		if err := d.server.Client.Delete(ctx, config.Unstructured()); err != nil {
			return err
		}
	}
	return d.awaitWebhooks(false)
}

func (d *deployment) awaitWebhooks(areInForce bool) error {
	return d.group.Wait(patience, func(ctx context.Context) error {
		cluster, secret := named(core, "Cluster", "probe"), withDeletedOwner(key)
		cluster.Set("spec.paused", true)
		// The API server reports only the first refusal, so Cluster API's webhook must have none.
		cluster.Set("spec.infrastructureRef", object.Object{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "NutanixCluster", "name": "probe"})
		for _, o := range []object.Object{cluster, secret} {
			o.Set("metadata.namespace", "default")
			o.Set("metadata.labels", object.Object{"topopatch.io/cluster-name": "demo", "cluster.x-k8s.io/cluster-name": "demo"})
		}
		refusal := d.server.Client.Create(ctx, cluster.Unstructured(), client.DryRunAll)
		stored := secret.Unstructured()
		if err := d.server.Client.Create(ctx, stored, client.DryRunAll); err != nil {
			return err
		}
		validates, mutates := strings.Contains(fmt.Sprint(refusal), "remove the label"), stored.GetOwnerReferences() == nil
		if validates != areInForce || mutates != areInForce || (refusal != nil && !validates) {
			return fmt.Errorf("the probes got %v and the owners %v", refusal, stored.GetOwnerReferences())
		}
		return nil
	})
}

func named(apiVersion, kind, name string) object.Object {
	return object.Object{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}
}

func secret(name string, values map[string]string) object.Object {
	o := named("v1", "Secret", name)
	o.Set("stringData", values)
	return o
}

func withDeletedOwner(o object.Object) object.Object {
	o = o.Clone()
	o.Set("metadata.ownerReferences", object.List{{"apiVersion": core, "kind": "Cluster", "name": "demo", "uid": "00000000-0000-0000-0000-000000000001"}})
	return o
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setUp returns a namespace with the Nutanix class, and an encrypted Cluster that is not applied yet.
func setUp(t *testing.T) (*harness.Namespace, object.Object) {
	t.Helper()
	ns := harness.NewNamespace(t)
	ns.Apply(harness.Load(t, nutanixClass, nil)...)
	cluster := harness.SetApart(harness.One(t, harness.Example(t, "examples/nutanix/cluster.yaml", nil), "Cluster"))
	cluster.Set(clusterConfig+".encryptionAtRest", object.Object{})
	return ns, cluster
}

// run applies a Cluster, and returns its key's content once the Cluster has recorded it.
func run(ns *harness.Namespace, cluster object.Object) string {
	ns.Apply(cluster)
	ns.Reconciled(cluster)
	ns.WaitFor(cluster, harness.Has(record))
	return ns.Get(key).Text("data.config")
}

// save returns an object as `kubectl get -o yaml` prints it.
func save(t *testing.T, ns *harness.Namespace, o object.Object) object.Object {
	t.Helper()
	return harness.Parse(t, ns.Accepted(nil, "get", o.Kind(), o.Name(), "-o", "yaml"))[0]
}

// expectKey checks the key's content, once the garbage collector has had its chance.
func expectKey(t *testing.T, ns *harness.Namespace, want string) {
	t.Helper()
	garbage := withDeletedOwner(named("v1", "Secret", "garbage"))
	ns.Apply(garbage)
	ns.Gone(garbage)
	live := ns.Get(key)
	if live.Text("data.config") != want {
		t.Error("the key has changed")
	}
	if owners := live.Items("metadata.ownerReferences"); len(owners) > 0 {
		t.Errorf("the key has the owners %v", owners)
	}
}
