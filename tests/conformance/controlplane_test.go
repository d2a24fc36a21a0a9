package conformance

import (
	"testing"

	"topopatch/tests/conformance/internal/harness"
)

const (
	hardenedExample = "examples/nutanix/hardened.yaml"
	genericTopology = "tests/conformance/testdata/generic.yaml"
)

func TestHardenedExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, hardenedExample)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	harness.Equal(t, got.ControlPlane, "spec.rollout.before", "{certificatesExpiryDays: 60}")
	kubeadm := got.ControlPlane.At("spec.kubeadmConfigSpec")
	harness.Equal(t, kubeadm, "files[/etc/kubernetes/pki/encryptionconfig.yaml].contentFrom", "{secret: {name: hardened-encryption-config, key: config}}")
	harness.Equal(t, kubeadm, "clusterConfiguration.apiServer.extraArgs[enable-admission-plugins].value", "NodeRestriction,PodSecurity")
	harness.Equal(t, kubeadm, "clusterConfiguration.dns", "{imageTag: v1.12.1}")
	harness.Equal(t, got.Workers["md-0"].Bootstrap, "spec.template.spec.users[ops].lockPassword", "true")
	expectNoEmptyValues(t, got)

	// The class's value goes with an explicit 0, and comes back without the variable.
	cluster.Set(clusterConfig+".controlPlane.autoRenewCertificates.daysBeforeExpiry", 0)
	ns.Apply(cluster)
	if before, found := ns.Reconciled(cluster).ControlPlane.Get("spec.rollout.before"); found {
		t.Errorf("renewal is still on: %v", before)
	}
	cluster.Delete(clusterConfig + ".controlPlane.autoRenewCertificates")
	ns.Apply(cluster)
	after := ns.Reconciled(cluster)
	harness.Equal(t, after.ControlPlane, "spec.rollout.before", "{certificatesExpiryDays: 30}")
	harness.ExpectRolled(t, got, after)
}

func TestGenericHandlersServeAClassOnOtherInfrastructure(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	objects := harness.Load(t, genericTopology, nil)
	cluster := harness.One(t, objects, "Cluster")
	ns.Apply(objects[:len(objects)-1]...)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	// No audit argument, which the class skips, and no name of Nutanix's or Docker's.
	harness.Equal(t, got.ControlPlane, "spec.kubeadmConfigSpec.clusterConfiguration", `
apiServer:
  certSANs: [api.example.com, class.example.com]
  extraArgs: [{name: cloud-provider, value: external}]
etcd:
  external: {endpoints: ["https://192.0.2.5:2379"], caFile: /ca.crt, certFile: /etcd.crt, keyFile: /etcd.key}
imageRepository: registry.example.com/k8s`)
	harness.Equal(t, got.ControlPlane, "spec.kubeadmConfigSpec.initConfiguration.skipPhases", "[addon/kube-proxy]")
	harness.Equal(t, got.Workers["md-0"].Bootstrap, "spec.template.spec.joinConfiguration.nodeRegistration.ignorePreflightErrors", "[Swap]")
	harness.Equal(t, got.Workers["md-0"].Machines, "spec.template.spec", "{customImage: example.com/node}")
}
