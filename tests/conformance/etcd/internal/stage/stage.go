package stage

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"topopatch/tests/conformance/etcd/internal/history"
	"topopatch/tests/conformance/etcd/internal/machines"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// The shipped files that the tests start from.
const (
	Class           = "clusterclass/nutanix/clusterclass.yaml"
	ManagedExample  = "examples/nutanix/managed-etcd.yaml"
	ExternalExample = "examples/nutanix/external-etcd.yaml"
)

// Paths in a Cluster.
const (
	ClusterConfig  = "spec.topology.variables[clusterConfig].value"
	Managed        = ClusterConfig + ".etcd.managed"
	MachineDetails = Managed + ".nutanix.machineDetails"
)

// patience bounds a wait without progress. The etcdadm controller alone spends two minutes on a rollout of three.
const patience = 10 * time.Minute

var recorded = []schema.GroupVersionResource{
	{Version: "v1", Resource: "secrets"},
	{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: "clusters"},
	{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: "machines"},
	{Group: "controlplane.cluster.x-k8s.io", Version: "v1beta2", Resource: "kubeadmcontrolplanes"},
	{Group: "etcdcluster.cluster.x-k8s.io", Version: "v1beta1", Resource: "etcdadmclusters"},
	{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1", Resource: "nutanixclusters"},
	{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1", Resource: "nutanixmachines"},
}

// Stage is a namespace with the class in it, and one Cluster for a test to edit and apply.
type Stage struct {
	*harness.Namespace
	// Cluster starts as an example, with one control plane machine and one worker.
	Cluster  object.Object
	History  *history.History
	Machines *machines.Simulator

	t     *testing.T
	class object.List
	// broken is the Machines that the test has powered off.
	broken []string
}

// New sets the stage. When the test ends, its whole history is held against the invariants.
func New(t *testing.T, example string) *Stage {
	t.Helper()
	s := &Stage{t: t}
	s.must(InstallControllers())
	s.Namespace = harness.NewNamespace(t)
	s.class = harness.Load(t, Class, nil)
	s.Apply(s.class...)

	var err error
	s.History, err = history.Record(t.Context(), harness.Server.Config, s.Name, recorded...)
	s.must(err)
	dir := servers.Path(s.Name)
	s.must(os.Mkdir(dir, 0o700))
	s.Machines, err = machines.Start(t.Context(), harness.Server.Client, s.History, dir, os.Getenv("KUBEBUILDER_ASSETS"))
	s.must(err)
	t.Cleanup(s.Machines.Stop)
	t.Cleanup(s.judge)

	s.Cluster = harness.One(t, harness.Example(t, example, map[string]string{
		"CLUSTER_NAME":                "demo",
		"CONTROL_PLANE_ENDPOINT_IP":   s.Machines.Endpoint,
		"CONTROL_PLANE_MACHINE_COUNT": "1",
		"WORKER_MACHINE_COUNT":        "1",
	}), "Cluster")
	return s
}

func (s *Stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Await polls check until it returns nil, and returns the state that it accepted. It gives up once
// an error has lasted too long. Errors differ by what comes before their first colon.
func (s *Stage) Await(what string, check func(context.Context, View) error) View {
	s.t.Helper()
	var now View
	var pending error
	seen := map[string]bool{}
	for {
		err := servers.Wait(patience, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			now = View{s.History.Now()}
			pending = check(ctx, now)
			if reason, _, _ := strings.Cut(fmt.Sprint(pending), ":"); !seen[reason] {
				seen[reason] = true
				return nil
			}
			return pending
		})
		if err != nil {
			s.t.Fatalf("waiting for %s: %v\nstuck machines: %v", what, err, s.Machines.Troubles())
		}
		if pending == nil {
			return now
		}
		s.t.Logf("%s waiting for %s: %.200q", time.Now().Format(time.TimeOnly), what, pending)
	}
}

// ApplyCluster applies the Cluster, and tries again while a webhook is down or slow.
func (s *Stage) ApplyCluster() {
	s.t.Helper()
	var err error
	s.Await("the webhooks", func(context.Context, View) error {
		if err = s.TryApply(s.Cluster); apierrors.IsInternalError(err) || apierrors.IsTimeout(err) {
			return err
		}
		return nil
	})
	s.must(err)
}

// Break powers off a Machine behind the controllers' backs.
func (s *Stage) Break(machine object.Object) {
	s.broken = append(s.broken, machine.Name())
	s.Machines.PowerOff(machine.Name())
}

// Created returns each Machine that there has ever been, as it was at first, oldest first.
func (s *Stage) Created() Machines {
	var all Machines
	for change, before := range s.History.Replay {
		if change.Kind() == "Machine" && before[change.ID()] == nil {
			all = append(all, change.Object)
		}
	}
	return all
}

// ExpectCreated fails the test unless exactly so many Machines of each role have ever been made.
func (s *Stage) ExpectCreated(etcd, controlPlane, workers int) {
	s.t.Helper()
	const format = "%d etcd, %d control plane and %d worker Machines"
	all := s.Created()
	got := fmt.Sprintf(format, len(all.Etcd()), len(all.ControlPlane()), len(all.Workers()))
	if want := fmt.Sprintf(format, etcd, controlPlane, workers); got != want {
		s.t.Errorf("there have been %s, want %s", got, want)
	}
}
