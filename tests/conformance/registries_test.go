package conformance

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	airGappedExample = "examples/nutanix/air-gapped.yaml"
	secretKeys       = "metadata.annotations[topopatch.io/registry-secret-keys]"
)

func renderAirGapped(t *testing.T, cluster object.Object) object.List {
	t.Helper()
	stream, err := json.Marshal(cluster)
	if err != nil {
		t.Fatal(err)
	}
	return harness.Render(t, string(stream), nutanixClass)
}

// No Secret exists, so the record alone decides.
func TestAirGappedExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, airGappedExample)
	ns.Apply(cluster)
	got := ns.Reconciled(cluster)

	worker := got.Workers["md-0"].Bootstrap.At("spec.template.spec")
	for _, node := range []object.Object{worker, got.ControlPlane.At("spec.kubeadmConfigSpec")} {
		harness.Equal(t, node, "files[/etc/containerd/certs.d/registry.example.com/ca.crt].contentFrom.secret",
			"{name: air-gapped-mirror, key: ca.crt}")
		harness.Equal(t, node, "files[/etc/kubernetes/static-image-credentials.json].contentFrom.secret",
			"{name: air-gapped-static-credential-provider-response, key: static-credential-provider}")
	}
	offline := harness.One(t, renderAirGapped(t, cluster), "KubeadmConfigTemplate").At("spec.template.spec")
	for _, list := range []string{"files", "preKubeadmCommands"} {
		if diff := cmp.Diff(worker[list], offline[list]); diff != "" {
			t.Errorf("%s (-live +render):\n%s", list, diff)
		}
	}
	expectNoEmptyValues(t, got)
}

func TestAClusterWaitsForItsRecordOfSecretKeys(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, airGappedExample)
	cluster.Delete("metadata.annotations")
	ns.Apply(cluster)
	message := ns.Refused(cluster)

	command := regexp.MustCompile(`kubectl annotate --overwrite -n ` + ns.Name +
		` clusters.cluster.x-k8s.io air-gapped 'topopatch.io/registry-secret-keys=(.*?)'`).FindStringSubmatch(message)
	if command == nil {
		t.Fatalf("no command in: %s", message)
	}
	cluster.Set("metadata.annotations", map[string]any{})
	cluster.Set(secretKeys, command[1])
	ns.Apply(cluster)
	harness.Equal(t, ns.Reconciled(cluster).ControlPlane,
		"spec.kubeadmConfigSpec.files[/etc/kubernetes/static-image-credentials.json].permissions", `"0600"`)
}

func TestARedactedSecretCannotBeApplied(t *testing.T) {
	t.Parallel()
	cluster := harness.One(t, harness.Load(t, airGappedExample, nil), "Cluster")
	cluster.Set(clusterConfig+".encryptionAtRest", map[string]any{})
	made := renderAirGapped(t, cluster).OfKind("Secret")
	if len(made) != 2 {
		t.Fatalf("got %q, want the logins and the encryption key", made.IDs())
	}
	ns := harness.NewNamespace(t)
	for _, secret := range made {
		if _, err := ns.DryRun(secret); err == nil {
			t.Errorf("the API server accepts %s", secret.ID())
		} else {
			harness.Contains(t, err.Error(), "a valid config key must consist of")
		}
	}
}
