//go:build slow

package etcd

import (
	"context"
	"errors"
	"testing"

	"topopatch/tests/conformance/etcd/internal/machines"
	"topopatch/tests/conformance/etcd/internal/stage"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// This one is not parallel, and so runs before any other test has installed the controllers.
func TestWithoutTheEtcdadmControllersOnlyManagedEtcdWaits(t *testing.T) {
	ns := harness.NewNamespace(t)
	ns.Apply(harness.Load(t, stage.Class, nil)...)
	managed := harness.SetApart(harness.One(t, harness.Example(t, stage.ManagedExample, nil), "Cluster"))
	stacked := harness.SetApart(harness.One(t, harness.Example(t, "examples/nutanix/cluster.yaml", nil), "Cluster"))
	stage.Guard(managed)
	said, ok := ns.Kubectl(managed, "apply", "-f", "-")
	if !ok {
		t.Fatal(said)
	}
	harness.Contains(t, said, "Warning:", "clusterctl move")
	ns.Apply(stacked)

	const advice = "install github.com/aws/etcdadm-controller and github.com/aws/etcdadm-bootstrap-provider"
	ns.Blocked(managed, advice)
	ns.Warned(managed, "EtcdadmNotInstalled", advice)
	ns.Reconciled(stacked)

	if err := stage.InstallControllers(); err != nil {
		t.Fatal(err)
	}
	etcd := object.Object{"apiVersion": "etcdcluster.cluster.x-k8s.io/v1beta1", "kind": "EtcdadmCluster"}
	etcd.Set("metadata.name", managed.Name()+"-etcd")
	ns.WaitFor(etcd, func(object.Object) error { return nil })
	if controlPlane := ns.Reconciled(managed).ControlPlane; !stage.IsPaused(controlPlane) {
		t.Errorf("%s is not paused, although etcd has no machine", controlPlane.ID())
	}
}

// useWrongImage applies the Cluster with an image that has no etcdadm, and waits until a Machine
// has booted from that. The function that it returns takes the mistake back.
func useWrongImage(s *stage.Stage) (correct func()) {
	const path = stage.MachineDetails + ".image.name"
	right := s.Cluster.Text(path)
	s.Cluster.Set(path, machines.WrongImage)
	s.ApplyCluster()
	s.Await("a Machine without etcd", func(_ context.Context, now stage.View) error {
		for _, member := range now.Machines().Etcd() {
			if now.VM(member).Text("spec.image.name") == machines.WrongImage && member.Items("status.addresses") != nil {
				return nil
			}
		}
		return errors.New("there is none")
	})
	return func() {
		s.Cluster.Set(path, right)
		s.ApplyCluster()
	}
}

func TestAClusterThatStillWaitsForEtcdCanBeDeleted(t *testing.T) {
	t.Parallel()
	s := stage.New(t, stage.ManagedExample)
	useWrongImage(s)
	s.Await("a control plane that would hold up the deletion", func(_ context.Context, now stage.View) error {
		if controlPlane := now.One("KubeadmControlPlane"); !stage.IsPaused(controlPlane) || controlPlane.Texts("metadata.finalizers") == nil {
			return errors.New("it is not paused, or has no finalizer")
		}
		return nil
	})
	s.DeleteCluster()
	if made := s.Created().ControlPlane(); len(made) > 0 {
		t.Errorf("%s was made", made[0].ID())
	}
}

func TestAWrongImageCanBeCorrectedAtAnyTime(t *testing.T) {
	t.Parallel()
	s := stage.New(t, stage.ManagedExample)
	// By then the etcdadm controller has tried the first member, and keeps the CA that it used.
	useWrongImage(s)()
	s.Settled()
	s.ExpectCreated(1+3, 1, 1)
	expectKept := s.WriteKey()

	// The rollout has disowned one member by then, which fits the corrected Cluster again.
	useWrongImage(s)()
	s.Settled()
	expectKept()

	useWrongImage(s)
	s.DeleteCluster()
}
