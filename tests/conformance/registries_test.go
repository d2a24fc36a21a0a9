package conformance

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	airGappedExample = "examples/nutanix/air-gapped.yaml"
	secretKeys       = "metadata.annotations[topopatch.io/registry-secret-keys]"
	authority        = "-----BEGIN CERTIFICATE-----\nbWFkZSB1cA==\n-----END CERTIFICATE-----\n"
	loginsKey        = "static-credential-provider"
)

func mirrorSecret(password string) object.Object {
	return secret("air-gapped-mirror", map[string]string{"ca.crt": authority, "username": "puller", "password": password})
}

func renderAirGapped(t *testing.T, cluster object.Object) object.List {
	t.Helper()
	stream, err := json.Marshal(cluster)
	if err != nil {
		t.Fatal(err)
	}
	return harness.Render(t, string(stream), nutanixClass)
}

func TestAirGappedExample(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, airGappedExample)
	ns.Apply(mirrorSecret(password), cluster)
	got := ns.Reconciled(cluster)

	worker := got.Workers["md-0"].Bootstrap.At("spec.template.spec")
	for _, node := range []object.Object{worker, got.ControlPlane.At("spec.kubeadmConfigSpec")} {
		source := node.At("files[/etc/containerd/certs.d/registry.example.com/ca.crt].contentFrom.secret")
		copied := ns.Get(ref("Secret", source.Text("name")))
		expectOwned(t, copied, got.Cluster)
		harness.Contains(t, entry(t, copied, source.Text("key")), authority)
		harness.Equal(t, node, "files[/etc/kubernetes/static-image-credentials.json].contentFrom.secret",
			"{name: air-gapped-static-credential-provider-response, key: static-credential-provider}")
	}
	rendered := renderAirGapped(t, cluster)
	redacted := rendered.OfKind("Secret")[0]
	made := entry(t, ns.Get(redacted), loginsKey)
	encoded, _ := json.Marshal(password)
	made = strings.NewReplacer(string(encoded), `"REDACTED"`, `"puller"`, `"REDACTED"`).Replace(made)
	if diff := cmp.Diff(made, redacted.Text("stringData["+loginsKey+" (redacted)]")); diff != "" {
		t.Errorf("the logins (-live +render):\n%s", diff)
	}
	offline := harness.One(t, rendered, "KubeadmConfigTemplate").At("spec.template.spec")
	for _, list := range []string{"files", "preKubeadmCommands"} {
		if diff := cmp.Diff(worker[list], offline[list]); diff != "" {
			t.Errorf("%s (-live +render):\n%s", list, diff)
		}
	}
	expectNoEmptyValues(t, got)
}

func TestARegistrySecretIsRecordedOnceAndItsPasswordFollowed(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, airGappedExample)
	cluster.Delete("metadata.annotations")
	ns.Apply(cluster)
	ns.Blocked(cluster, `Secret "air-gapped-mirror" does not exist`)

	mirror := mirrorSecret(password)
	ns.Apply(mirror)
	before := ns.Reconciled(cluster)
	const record = `'{"air-gapped-mirror":["ca.crt","password","username"]}'`
	harness.Equal(t, before.Cluster, secretKeys, record)
	expectUsersOwn(t, ns, mirror)

	logins := ref("Secret", "air-gapped-static-credential-provider-response")
	expectOwned(t, ns.Get(logins), before.Cluster)
	ns.Apply(mirrorSecret(rotated))
	waitForEntry(t, ns, logins, loginsKey, rotated)

	mirror.Delete("stringData[ca.crt]")
	ns.Delete(mirror)
	ns.Warned(cluster, "InvalidSecret", "does not exist")
	ns.Apply(mirror)
	ns.Warned(cluster, "InvalidSecret", "has no ca.crt")

	cluster.Set(deployments+"[md-0].replicas", 5)
	ns.Apply(cluster)
	after := ns.Reconciled(cluster)
	harness.Equal(t, after.Workers["md-0"].Owner, "spec.replicas", "5")
	harness.Equal(t, after.Cluster, secretKeys, record)
	harness.ExpectRolled(t, before, after)
	harness.Contains(t, entry(t, ns.Get(logins), loginsKey), rotated)
	ns.ExpectUnspoken(canary)
}

func TestARedactedSecretCannotBeApplied(t *testing.T) {
	t.Parallel()
	cluster := harness.One(t, harness.Example(t, airGappedExample, nil), "Cluster")
	cluster.Set(clusterConfig+".encryptionAtRest", map[string]any{})
	made := renderAirGapped(t, cluster).OfKind("Secret")
	if len(made) != 3 {
		t.Fatalf("got %q, want the logins, the encryption key and the CA", made.IDs())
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
