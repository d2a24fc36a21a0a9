//go:build slow

package capx

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/prism"
	"topopatch/tests/conformance/preflight/scenario"
)

const (
	coreAPI    = "cluster.x-k8s.io/v1beta2"
	nutanixAPI = "infrastructure.cluster.x-k8s.io/v1beta1"

	// CAPX retries some errors for ever. Prism Central does not change during a test, so this many equal
	// errors in a row are taken as final.
	attempts = 4
)

// namespace holds the objects of one scenario.
type namespace struct {
	t    *testing.T
	name string
}

// provision stands in for Cluster API: it makes the objects of one worker from the scenario's templates.
// It returns why CAPX never asks Prism Central for the worker's VM, or "" if CAPX does ask.
func provision(t *testing.T, s *scenario.Scenario, central *prism.Server) string {
	ns := newNamespace(t)
	for _, o := range s.Objects {
		if slices.Contains([]string{"Secret", "ConfigMap", "NutanixFailureDomain"}, o.Kind()) {
			ns.create(o)
		}
	}
	ns.create(object.Object{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "bootstrap"},
		"stringData": map[string]any{"value": "#cloud-config"},
	})

	name := s.Cluster.Name()
	cluster := ns.create(part(coreAPI, "Cluster", name, nil, object.Object{"infrastructureRef": reference("NutanixCluster", name)}))
	t.Cleanup(func() { ns.pause(cluster) })
	infrastructure := ns.create(part(nutanixAPI, "NutanixCluster", name, cluster, s.Infrastructure))
	if reason := ns.await(infrastructure, func(live object.Object) bool { return live.At("status")["ready"] == true }); reason != "" {
		return reason
	}
	provisioned := client.RawPatch(types.MergePatchType, []byte(`{"status": {"initialization": {"infrastructureProvisioned": true}}}`))
	if err := server.Client.Status().Patch(t.Context(), cluster.Unstructured(), provisioned); err != nil {
		t.Fatal(err)
	}

	spec := object.Object{
		"clusterName":       name,
		"version":           s.Cluster.Text("spec.topology.version"),
		"bootstrap":         object.Object{"dataSecretName": "bootstrap"},
		"infrastructureRef": reference("NutanixMachine", "worker"),
	}
	if domain, isSet := s.Pool["failureDomain"]; isSet {
		spec["failureDomain"] = domain
	}
	machine := ns.create(part(coreAPI, "Machine", "worker", cluster, spec))
	worker := ns.create(part(nutanixAPI, "NutanixMachine", "worker", machine, s.Worker))
	return ns.await(worker, func(object.Object) bool {
		return slices.ContainsFunc(central.Requests(), func(r prism.Request) bool {
			return r.Method == http.MethodPost && r.Path == prism.VMs
		})
	})
}

// part returns an object of a Cluster. CAPX finds the Cluster through the owners and their label.
func part(apiVersion, kind, name string, owner, spec object.Object) object.Object {
	const label = "metadata.labels[cluster.x-k8s.io/cluster-name]"
	o := object.Object{"apiVersion": apiVersion, "kind": kind}
	o.Set("metadata.name", name)
	o.Set("spec", spec)
	o.Set(label, name)
	if owner != nil {
		o.Set(label, owner.Text(label))
		o.Set("metadata.ownerReferences", object.List{{
			"apiVersion": owner["apiVersion"], "kind": owner.Kind(), "name": owner.Name(), "uid": owner.Text("metadata.uid"),
		}})
	}
	return o
}

func reference(kind, name string) object.Object {
	return object.Object{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": kind, "name": name}
}

func newNamespace(t *testing.T) namespace {
	o := object.Object{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"generateName": "test-"}}
	return namespace{t, namespace{t: t}.create(o).Name()}
}

// create returns the object as stored. A scenario that the CRDs refuse is a mistake in the test.
func (n namespace) create(o object.Object) object.Object {
	n.t.Helper()
	u := o.Unstructured()
	u.SetNamespace(n.name)
	if err := server.Client.Create(n.t.Context(), u, client.FieldValidation("Strict")); err != nil {
		n.t.Fatal(err)
	}
	return u.Object
}

// pause keeps CAPX from calling a Prism Central that has stopped.
func (n namespace) pause(cluster object.Object) {
	paused := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"paused": true}}`))
	if err := server.Client.Patch(context.Background(), cluster.Unstructured(), paused); err != nil {
		n.t.Error(err)
	}
}

// await returns "" once an object has succeeded, or the reason why it never will.
func (n namespace) await(o object.Object, succeeded func(live object.Object) bool) (reason string) {
	n.t.Helper()
	err := servers.Wait(2*time.Minute, func(ctx context.Context) error {
		live := o.Unstructured()
		if err := server.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		retried := n.repeatedError(o.Kind())
		// The fake refuses every VM, so a failure counts only if it was read before the lack of success.
		switch failure := object.Object(live.Object).Text("status.failureMessage"); {
		case succeeded(live.Object):
		case failure != "":
			reason = o.Kind() + " failed: " + failure
		case retried != "":
			reason = o.Kind() + " is retried for ever: " + retried
		default:
			return errors.New("CAPX has not decided")
		}
		return nil
	})
	if err != nil {
		n.t.Fatalf("waiting for %s: %v\n%s", o.ID(), err, manager.Tail(5, n.name))
	}
	return reason
}

// repeatedError returns the error that has ended the last few reconciles of a kind, or "".
func (n namespace) repeatedError(kind string) string {
	var messages []string
	for line := range strings.Lines(manager.Tail(1000, `"namespace":"`+n.name+`"`)) {
		var entry struct{ Msg, ControllerKind, Error string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "Reconciler error" && entry.ControllerKind == kind {
			messages = append(messages, entry.Error)
		}
	}
	if len(messages) < attempts {
		return ""
	}
	if last := slices.Compact(messages[len(messages)-attempts:]); len(last) == 1 {
		return last[0]
	}
	return ""
}
