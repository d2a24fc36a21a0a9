package diff

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/desiredstate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// rollControlPlane brings a control plane to its spec, and returns the Machines that the real
// controller judged out of date. That controller replaces none while no node is healthy, so this
// does it instead, with the controller's own functions.
func (c liveCluster) rollControlPlane(cluster object.Object) (outdated object.List) {
	controlPlane := c.follow(cluster.At("spec.controlPlaneRef"))
	if controlPlane.Kind() != "KubeadmControlPlane" {
		c.setStatus(controlPlane, fmt.Sprintf(`{"ready": true, "version": %q}`, controlPlane.Text("spec.version")))
		return nil
	}
	if controlPlane = c.whenPauseIsSeen(cluster, controlPlane); isHeld(controlPlane) {
		return nil
	}
	wanted := int(controlPlane.Int("spec.replicas"))
	if len(c.owned("Machine", controlPlane)) == 0 {
		for i := range wanted {
			c.addMachine(cluster, controlPlane, i > 0)
		}
		c.provision(cluster)
	}

	machines := c.judged(controlPlane)
	var surplus object.List
	for _, machine := range machines {
		// One machine always counts as having run kubeadm init, since it is judged by other rules.
		joined := c.follow(machine.At("spec.bootstrap.configRef")).At("spec.joinConfiguration.controlPlane") != nil
		if machine.Text("status.conditions[UpToDate].status") == "False" {
			outdated = append(outdated, machine)
			c.addMachine(cluster, controlPlane, joined)
		} else if joined && len(machines)-len(surplus) > wanted {
			surplus = append(surplus, machine)
		}
	}
	for range wanted - len(machines) {
		c.addMachine(cluster, controlPlane, true)
	}
	for _, machine := range append(surplus, outdated...) {
		c.removeMachine(machine)
	}
	return outdated
}

// judged waits until the controller has judged each Machine by a control plane's current spec.
func (c liveCluster) judged(controlPlane object.Object) (machines object.List) {
	c.ns.WaitFor(controlPlane, func(live object.Object) error {
		// The controller sets the first right after judging the Machines, and saves those before it.
		for _, condition := range []string{"EtcdClusterHealthy", "MachinesUpToDate"} {
			if _, err := harness.CurrentCondition(live, condition); err != nil {
				return err
			}
		}
		machines = c.owned("Machine", live)
		summary := "True"
		for _, machine := range machines {
			switch machine.Text("status.conditions[UpToDate].status") {
			case "True":
			case "False":
				summary = "False"
			default:
				return fmt.Errorf("%s is not judged yet", machine.ID())
			}
		}
		if live.Text("status.conditions[MachinesUpToDate].status") != summary {
			return errors.New("its status does not agree with its Machines yet")
		}
		return nil
	})
	return machines
}

// provision does the infrastructure provider's part, without which no Machine is judged.
func (c liveCluster) provision(cluster object.Object) {
	// With an empty kubeconfig of the user's, the controllers make none and connect to nothing.
	c.must(harness.Server.Client.Create(c.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: c.ns.Name, Name: c.name + "-kubeconfig", Labels: map[string]string{clusterLabel: c.name},
	}}))
	infrastructure := c.follow(cluster.At("spec.infrastructureRef"))
	if infrastructure.Kind() == "DockerCluster" {
		c.must(mergePatch(c.t.Context(), infrastructure, `{"spec": {"controlPlaneEndpoint": {"host": "192.0.2.10", "port": 6443}}}`))
		c.setStatus(infrastructure, `{"initialization": {"provisioned": true}}`)
	} else {
		c.setStatus(infrastructure, `{"ready": true}`)
	}
}

func (c liveCluster) addMachine(liveCluster, controlPlane object.Object, join bool) {
	cluster, kcp := &clusterv1.Cluster{}, &controlplanev1.KubeadmControlPlane{}
	c.must(runtime.DefaultUnstructuredConverter.FromUnstructured(liveCluster, cluster))
	c.must(runtime.DefaultUnstructuredConverter.FromUnstructured(controlPlane, kcp))

	machine, err := desiredstate.ComputeDesiredMachine(kcp, cluster, "", nil)
	c.must(err)
	config, err := desiredstate.ComputeDesiredKubeadmConfig(kcp, cluster, join, machine.Name, nil)
	c.must(err)
	infrastructure, err := desiredstate.ComputeDesiredInfraMachine(c.t.Context(), harness.Server.Client, kcp, cluster, machine.Name, nil)
	c.must(err)
	machine.Spec.Bootstrap.ConfigRef = c.create(config, bootstrapv1.GroupVersion.WithKind("KubeadmConfig"))
	machine.Spec.InfrastructureRef = c.create(infrastructure, infrastructure.GroupVersionKind())
	// On a slow machine the health check would give up on its node.
	machine.Annotations[clusterv1.MachineSkipRemediationAnnotation] = ""
	if join {
		// This spares the other controllers a machine that cannot join. It is judged all the same.
		machine.Annotations[clusterv1.PausedAnnotation] = ""
	}
	c.create(machine, clusterv1.GroupVersion.WithKind("Machine"))
}

func (c liveCluster) create(o client.Object, kind schema.GroupVersionKind) clusterv1.ContractVersionedObjectReference {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	c.must(err)
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(kind)
	c.must(harness.Server.Client.Create(c.t.Context(), u))
	return clusterv1.ContractVersionedObjectReference{APIGroup: kind.Group, Kind: kind.Kind, Name: o.GetName()}
}

// removeMachine does not wait for the controller, which would first take the node out of etcd.
func (c liveCluster) removeMachine(machine object.Object) {
	c.delete(machine)
	c.must(client.IgnoreNotFound(mergePatch(c.t.Context(), machine, `{"metadata": {"finalizers": null}}`)))
	for _, ref := range []object.Object{machine.At("spec.bootstrap.configRef"), machine.At("spec.infrastructureRef")} {
		c.delete(c.stub(ref.Text("apiGroup"), ref.Text("kind"), ref.Text("name")))
	}
}
