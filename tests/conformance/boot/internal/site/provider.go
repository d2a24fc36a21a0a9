package site

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	core    = "cluster.x-k8s.io/v1beta2"
	nutanix = "infrastructure.cluster.x-k8s.io/v1beta1"
)

// provide does the Nutanix provider's part of the contract with Cluster API.
func (s *Site) provide(ctx context.Context) {
	for ctx.Err() == nil {
		clusters, clustersErr := s.List(ctx, nutanix, "NutanixCluster")
		machines, machinesErr := s.List(ctx, nutanix, "NutanixMachine")
		err := errors.Join(clustersErr, machinesErr)
		for _, cluster := range clusters {
			err = errors.Join(err, s.provideCluster(ctx, cluster))
		}
		for _, machine := range machines {
			err = errors.Join(err, s.provideMachine(ctx, machine))
		}
		if err != nil && ctx.Err() == nil {
			s.t.Log("the stand-in for the Nutanix provider tries again:", err)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

func isReady(o object.Object) bool {
	ready, _ := o.Get("status.ready")
	return ready == true
}

func (s *Site) provideCluster(ctx context.Context, cluster object.Object) error {
	if isReady(cluster) {
		return nil
	}
	domains := object.Object{}
	for _, domain := range cluster.Items("spec.controlPlaneFailureDomains") {
		domains[domain.Text("name")] = object.Object{"controlPlane": true}
	}
	return patch(ctx, cluster, "status", object.Object{"ready": true, "failureDomains": domains})
}

// provideMachine reports a machine ready once it is powered on, as the real provider does.
func (s *Site) provideMachine(ctx context.Context, vm object.Object) error {
	var name string
	for _, owner := range vm.Items("metadata.ownerReferences") {
		if owner.Kind() == "Machine" {
			name = owner.Text("name")
		}
	}
	node := s.Node(name)
	if vm.Text("metadata.deletionTimestamp") != "" {
		if node != nil {
			s.PowerOff(node)
		}
		return patch(ctx, vm, "metadata", object.Object{"finalizers": nil})
	}
	if name == "" || isReady(vm) {
		return nil
	}
	if node == nil {
		userData, err := s.userData(ctx, name)
		if userData == "" {
			return err
		}
		if node, err = s.boot(name, userData); err != nil {
			return err
		}
	}
	err := errors.Join(
		patch(ctx, vm, "metadata", object.Object{"finalizers": []string{"conformance.topopatch.io/machine"}}),
		patch(ctx, vm, "spec", object.Object{"providerID": node.ProviderID}),
	)
	if err != nil {
		return err
	}
	addresses := object.List{{"type": "InternalIP", "address": node.Address}, {"type": "Hostname", "address": name}}
	return patch(ctx, vm, "status", object.Object{"ready": true, "addresses": addresses})
}

// userData returns what the bootstrap provider wrote for a Machine, if it has, with the two edits
// that the Nutanix provider makes to it.
func (s *Site) userData(ctx context.Context, name string) (string, error) {
	machine, err := s.get(ctx, core, "Machine", name)
	if err != nil || machine.Text("spec.bootstrap.dataSecretName") == "" {
		return "", err
	}
	written, err := s.SecretValue(ctx, machine.Text("spec.bootstrap.dataSecretName"))
	written = strings.TrimPrefix(written, "## template: jinja\n")
	return strings.ReplaceAll(written, "{{ ds.meta_data.hostname }}", name), err
}

// SecretValue returns what Cluster API keeps in a Secret of bootstrap data or a kubeconfig.
func (s *Site) SecretValue(ctx context.Context, name string) (string, error) {
	secret, err := s.get(ctx, "v1", "Secret", name)
	value, decodingErr := base64.StdEncoding.DecodeString(secret.Text("data.value"))
	return string(value), errors.Join(err, decodingErr)
}

// List returns the namespace's objects of one kind.
func (s *Site) List(ctx context.Context, apiVersion, kind string) (objects object.List, err error) {
	list := &unstructured.UnstructuredList{Object: object.Object{"apiVersion": apiVersion, "kind": kind + "List"}}
	err = harness.Server.Client.List(ctx, list, client.InNamespace(s.namespace))
	for _, item := range list.Items {
		objects = append(objects, item.Object)
	}
	return objects, err
}

func (s *Site) get(ctx context.Context, apiVersion, kind, name string) (object.Object, error) {
	live := object.Object{"apiVersion": apiVersion, "kind": kind}.Unstructured()
	err := harness.Server.Client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, live)
	return live.Object, err
}

// patch merges fields into an object's metadata, spec or status.
func patch(ctx context.Context, o object.Object, part string, fields object.Object) error {
	body, err := json.Marshal(object.Object{part: fields})
	if err != nil {
		return err
	}
	merge := client.RawPatch(types.MergePatchType, body)
	if part == "status" {
		return client.IgnoreNotFound(harness.Server.Client.Status().Patch(ctx, o.Unstructured(), merge))
	}
	return client.IgnoreNotFound(harness.Server.Client.Patch(ctx, o.Unstructured(), merge))
}
