package conformance

import (
	"testing"

	"topopatch/tests/conformance/internal/harness"
)

const kubeVIPFile = "spec.kubeadmConfigSpec.files[/etc/kubernetes/manifests/kube-vip.yaml]"

func TestKubeVIPAnnouncesTheEndpoint(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		host      string
		virtualIP map[string]any
		address   string
	}{
		"IPv4":                    {"192.0.2.10", map[string]any{}, "192.0.2.10"},
		"IPv6":                    {"2001:db8::10", map[string]any{}, "2001:db8::10"},
		"a name, with an address": {"k8s.example.com", map[string]any{"configuration": map[string]any{"address": "192.0.2.77"}}, "192.0.2.77"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, cluster := setUp(t, nutanixClass, nutanixExample)
			cluster.Set(endpoint+".host", c.host)
			cluster.Set(endpoint+".virtualIP", c.virtualIP)
			ns.Apply(cluster)
			got := ns.Reconciled(cluster)

			harness.Equal(t, got.Infrastructure, "spec.controlPlaneEndpoint", `{host: "`+c.host+`", port: 6443}`)
			expectKubeVIP(t, ns, got, c.address)
		})
	}
}

func TestKubeVIPIsLeftOutWithoutAVirtualIP(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	cluster.Delete(endpoint + ".virtualIP")
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	if _, found := got.ControlPlane.Get(kubeVIPFile); found {
		t.Error("the control plane still has the kube-vip manifest")
	}
	expectNoEmptyValues(t, got)
}

// expectKubeVIP checks that the control plane's manifest is a valid Pod that announces address.
func expectKubeVIP(t *testing.T, ns *harness.Namespace, got harness.Topology, address string) {
	t.Helper()
	harness.Equal(t, got.ControlPlane, kubeVIPFile+".permissions", `"0600"`)
	manifest := harness.Parse(t, got.ControlPlane.Text(kubeVIPFile+".content"))
	pod, err := ns.DryRun(harness.One(t, manifest, "Pod"))
	if err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, pod, "spec.containers[kube-vip].env[address].value", `"`+address+`"`)
	harness.Equal(t, pod, "spec.containers[kube-vip].env[port].value", `"6443"`)
	harness.Equal(t, pod, "spec.volumes[kubeconfig].hostPath.path", "/etc/kubernetes/admin.conf")
}
