// Package capa shows that the AWS provider's bootstrap reconcilers make working user data of what
// topopatch renders. They run against an in-memory client, and nothing calls AWS.
package capa

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	eksbootstrapv1 "sigs.k8s.io/cluster-api-provider-aws/v2/bootstrap/eks/api/v1beta2"
	"sigs.k8s.io/cluster-api-provider-aws/v2/bootstrap/eks/controllers"
	ekscontrolplanev1 "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/api/v1beta2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"
)

// What the Secrets that the rendered files refer to hold.
const (
	mirrorCA = "-----BEGIN CERTIFICATE-----\nZXhhbXBsZQ==\n-----END CERTIFICATE-----\n"
	logins   = `{"auth": {"mirror.example.com": {"username": "reader", "password": "a: b #c"}}}`
)

// ec2Limit is the most user data, in bytes, that an instance can have.
const ec2Limit = 16 << 10

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

func secret(name, key, value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{key: []byte(value)}}
}

// readyCluster is all that the reconcilers wait for, with one possible owner of each kind.
func readyCluster() []client.Object {
	cluster := &clusterv1.Cluster{ObjectMeta: named("demo")}
	cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{Kind: "AWSManagedControlPlane", Name: "demo"}
	cluster.Spec.ControlPlaneEndpoint.Host = "https://api.example.com"
	cluster.Status.Initialization.InfrastructureProvisioned = ptr.To(true)
	cluster.Status.Initialization.ControlPlaneInitialized = ptr.To(true)

	controlPlane := &ekscontrolplanev1.AWSManagedControlPlane{ObjectMeta: named("demo")}
	controlPlane.Spec.EKSClusterName = "demo"
	controlPlane.Status.Conditions = clusterv1beta1.Conditions{
		{Type: ekscontrolplanev1.EKSControlPlaneReadyCondition, Status: corev1.ConditionTrue},
	}
	return []client.Object{
		cluster,
		controlPlane,
		&clusterv1.Machine{ObjectMeta: named("owner"), Spec: clusterv1.MachineSpec{ClusterName: "demo"}},
		&clusterv1.MachinePool{ObjectMeta: named("owner"), Spec: clusterv1.MachinePoolSpec{ClusterName: "demo"}},
		secret("demo-kubeconfig", "value", "clusters: [{name: demo, cluster: {certificate-authority-data: Y2E=}}]"),
		// The copy that the loop makes of the CA in the Secret "mirror".
		secret("demo-registry-ca-0015476163", "ca.crt", mirrorCA),
		secret("demo-static-credential-provider-response", "static-credential-provider", logins),
	}
}

// userData decodes a spec strictly as that of an EKSConfig or a NodeadmConfig, gives it to an owner
// of the kind given, and returns what its reconciler stores.
func userData(t *testing.T, kind, owner string, spec json.RawMessage) []byte {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, clusterv1.AddToScheme, eksbootstrapv1.AddToScheme, ekscontrolplanev1.AddToScheme)
	must(t, builder.AddToScheme(scheme))

	empty, err := scheme.New(eksbootstrapv1.GroupVersion.WithKind(kind))
	must(t, err)
	config := empty.(client.Object)
	must(t, yaml.UnmarshalStrict([]byte(`{"metadata": {"namespace": "default", "name": "config"}, "spec": `+string(spec)+`}`), config))
	config.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: owner, Name: "owner"}})

	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(append(readyCluster(), config)...).WithStatusSubresource(config).Build()
	reconciler := map[string]reconcile.Reconciler{
		"EKSConfig":     &controllers.EKSConfigReconciler{Client: c, Scheme: scheme},
		"NodeadmConfig": &controllers.NodeadmConfigReconciler{Client: c, Scheme: scheme},
	}[kind]
	key := client.ObjectKeyFromObject(config)
	// The first pass only records that the object is not paused.
	for range 2 {
		_, err := reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
		must(t, err)
	}
	var stored corev1.Secret
	must(t, c.Get(t.Context(), key, &stored))
	if size := len(stored.Data["value"]); size > ec2Limit {
		t.Errorf("%d bytes of user data are more than EC2 takes", size)
	}
	return stored.Data["value"]
}
