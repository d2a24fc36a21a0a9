// Package replicas kills topopatch and the API server, and so has a management cluster of its own.
package replicas

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const core = "cluster.x-k8s.io/v1beta2"

func TestTheLoopOutlivesItsLeaderAndTheAPIServer(t *testing.T) {
	p := newPlane(t)
	class := harness.One(t, harness.Load(t, "clusterclass/nutanix/clusterclass.yaml", nil), "ClusterClass")
	foreign := class.Clone()
	foreign.Set("metadata.name", "foreign")
	foreign.Delete("spec.patches")
	p.create(class, foreign)
	p.addCluster(map[string]string{"NAME": "older"})
	p.addCluster(map[string]string{"NAME": "paused", "PAUSED": "true"})
	p.addCluster(map[string]string{"NAME": "foreign", "CLASS": "foreign"})

	// The key of a Cluster that is any younger would wait for a later reconcile.
	time.Sleep(6 * time.Second)

	t.Log("the leader is killed between the CCM's Secret and its ClusterResourceSet")
	leader := make(chan *process.Process)
	p.duringFirstConfigMap(func() { (<-leader).Stop() })
	first := p.startReplica("first")
	p.await("coordination.k8s.io/v1", "Lease", "topopatch", "spec.holderIdentity")
	second := p.startReplica("second")
	key := p.await("v1", "Secret", "older-encryption-config", "data.config")
	leader <- first
	p.awaitDelivery("older")
	lease := p.await("coordination.k8s.io/v1", "Lease", "topopatch", "spec.holderIdentity")
	harness.Contains(t, lease.Text("spec.holderIdentity"), "second_")
	harness.Equal(t, p.await("v1", "Secret", key.Name(), "data"), "data.config", key.Text("data.config"))
	// Whether the write that was in flight counts as done is up to the API server.
	p.await("v1", "ConfigMap", "older-nutanix-ccm", "data")
	p.expectWrites(0, "older", "patch configmaps older-nutanix-ccm")

	t.Log("a replica starts while the API server is down, and both recover")
	since := len(p.requests())
	p.Kill()
	p.startReplica("third")
	p.must(p.Resume())
	p.awaitRequest(since, "get clusterresourcesets older-nutanix-ccm")
	p.addCluster(map[string]string{"NAME": "newer"})
	p.awaitDelivery("newer")
	p.expectWrites(since, "newer")

	t.Log("a new password follows, whichever of them leads")
	second.Stop()
	since = len(p.requests())
	given := p.await("v1", "Secret", "older-given", "data").Unstructured()
	p.must(p.Client.Patch(t.Context(), given, client.RawPatch(types.MergePatchType, []byte(`{"stringData": {"password": "second"}}`))))
	p.eventually(func(context.Context) error {
		logins := p.await("v1", "Secret", "older-static-credential-provider-response", "data")
		text, err := base64.StdEncoding.DecodeString(logins.Text("data.static-credential-provider"))
		if !strings.Contains(string(text), `"password": "second"`) {
			return fmt.Errorf("the logins are %s (%v)", text, err)
		}
		return nil
	})

	t.Log("at rest, a reconcile writes nothing")
	p.awaitRequest(since, "patch secrets older-static-credential-provider-response")
	atRest := len(p.requests())
	// A write of one reconcile would come before the reads of the next.
	for round := range 3 {
		since = len(p.requests())
		poke := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/round": "%d"}}}`, round)
		p.must(p.Client.Patch(t.Context(), given, client.RawPatch(types.MergePatchType, poke)))
		p.awaitRequest(since, "get clusterresourcesets older-nutanix-ccm")
	}
	if index := slices.IndexFunc(p.requests()[atRest:], isWrite); index >= 0 {
		t.Errorf("at rest, topopatch made the request %q", p.requests()[atRest+index])
	}

	// An Event is lost with its leader, but none is repeated.
	var events corev1.EventList
	p.must(p.Client.List(t.Context(), &events))
	told := slices.DeleteFunc(events.Items, func(event corev1.Event) bool {
		return event.ReportingController != "topopatch" || event.Reason == "ReconcileFailed"
	})
	writes := slices.DeleteFunc(p.requests(), func(request string) bool { return !isWrite(request) })
	if len(told) == 0 || len(told) > len(writes) {
		t.Errorf("got %d Events for the writes %q", len(told), writes)
	}

	cluster := p.await(core, "Cluster", "older", "spec")
	harness.Equal(t, cluster, "spec.controlPlaneEndpoint", "{host: 192.0.2.10, port: 6443}")
	ours := slices.DeleteFunc(cluster.Items("metadata.managedFields"), func(entry object.Object) bool {
		return entry.Text("manager") != "topopatch" || entry.Text("subresource") == "status"
	})
	if len(ours) != 1 {
		t.Fatalf("got the field managers %v, want topopatch once", ours)
	}
	harness.Equal(t, ours[0], "fieldsV1", `{"f:metadata": {
  "f:annotations": {".": {}, "f:topopatch.io/registry-secret-keys": {}},
  "f:labels": {".": {}, "f:topopatch.io/cluster-name": {}}}}`)
}

func (p *plane) addCluster(env map[string]string) {
	p.t.Helper()
	p.create(harness.Load(p.t, testdata+"cluster.yaml", env)...)
}

// awaitDelivery waits for the last write of each of a Cluster's chains.
func (p *plane) awaitDelivery(cluster string) {
	p.t.Helper()
	p.await(core, "Cluster", cluster, "status.conditions[EncryptionKeyReady]")
	p.awaitRequest(0, "patch clusterresourcesets "+cluster+"-nutanix-ccm")
	p.awaitRequest(0, "patch secrets "+cluster+"-given")
}

func (p *plane) awaitRequest(since int, request string) {
	p.t.Helper()
	p.eventually(func(context.Context) error {
		if !slices.Contains(p.requests()[since:], request) {
			return fmt.Errorf("topopatch has not made the request %q", request)
		}
		return nil
	})
}

// isWrite leaves out the Lease and Events.
func isWrite(request string) bool {
	words := strings.Split(request, " ")
	return !slices.Contains([]string{"get", "list", "watch"}, words[0]) && words[1] != "leases" && words[1] != "events"
}

// expectWrites checks that topopatch wrote each of one Cluster's objects once, and nothing else.
func (p *plane) expectWrites(since int, cluster string, uncertain ...string) {
	p.t.Helper()
	want := []string{
		"create secrets " + cluster + "-encryption-config",
		"patch clusterresourcesets " + cluster + "-nutanix-ccm",
		// The record of the registry's keys, and the label.
		"patch clusters " + cluster,
		"patch clusters " + cluster,
		"patch configmaps " + cluster + "-nutanix-ccm",
		"patch secrets " + cluster + "-given",
		"patch secrets " + cluster + "-nutanix-ccm-credentials",
		"patch secrets " + cluster + "-static-credential-provider-response",
	}
	var got []string
	ofStatus := 0
	for _, request := range p.requests()[since:] {
		if request == "patch clusters/status "+cluster {
			ofStatus++
		} else if isWrite(request) && !slices.Contains(uncertain, request) {
			got = append(got, request)
		}
	}
	// AddonsReady does not wait for the key of a new Cluster, so each condition may take a write.
	if ofStatus < 1 || ofStatus > 2 {
		p.t.Errorf("got %d writes of the status, want one or two", ofStatus)
	}
	want = slices.DeleteFunc(want, func(request string) bool { return slices.Contains(uncertain, request) })
	if slices.Sort(got); !slices.Equal(got, want) {
		p.t.Errorf("writes (-want +got):\n%s", cmp.Diff(want, got))
	}
}
