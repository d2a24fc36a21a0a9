package recovery

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// The steps are those of docs/how-to/rotate-credentials.md. A restart of a real API server with the
// Secret's content stands for each rollout of the control plane.
func TestARotationKeepsEverySecretReadable(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t)
	made, err := base64.StdEncoding.DecodeString(run(ns, cluster))
	check(t, err)
	config := harness.Parse(t, string(made))[0]
	provider := config.Items("resources")[0].Items("providers")[0]
	old := provider.Items("aescbc.keys")[0]
	bytes := make([]byte, 32)
	rand.Read(bytes)
	next := object.Object{"name": "key2", "secret": base64.StdEncoding.EncodeToString(bytes)}
	withKeys := func(keys ...object.Object) object.Object {
		provider.Set("aescbc.keys", keys)
		text, err := config.Unstructured().MarshalJSON()
		check(t, err)
		return secret(key.Name(), map[string]string{"config": string(text)})
	}
	refusal := func(edited object.Object) string {
		_, err := ns.DryRun(edited)
		return fmt.Sprint(err)
	}

	group := &process.Group{Dir: t.TempDir()}
	t.Cleanup(group.Stop)
	file := filepath.Join(group.Dir, "encryption.yaml")
	check(t, os.WriteFile(file, made, 0o600))
	workload, err := apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS"), "--encryption-provider-config="+file)
	check(t, err)
	data := secret("data", map[string]string{"a": "b"}).Unstructured()
	data.SetNamespace("kube-system")
	check(t, workload.Client.Create(t.Context(), data))
	roll := func(edited object.Object) {
		t.Helper()
		ns.Apply(edited)
		stored, err := base64.StdEncoding.DecodeString(ns.Get(key).Text("data.config"))
		check(t, err)
		check(t, os.WriteFile(file, stored, 0o600))
		workload.Kill()
		check(t, workload.Resume())
		check(t, workload.Client.Get(t.Context(), client.ObjectKeyFromObject(data), data))
	}

	harness.Contains(t, refusal(withKeys(next)), "drops the key aescbc/key1/", "writes its data")
	harness.Contains(t, refusal(withKeys(old, object.Object{"name": "key2", "secret": "oops"})), "API servers refuse")
	roll(withKeys(old, next))
	roll(withKeys(next, old))

	last := withKeys(next)
	retired := regexp.MustCompile(`topopatch.io/retired-keys=(\S+)`).FindStringSubmatch(refusal(last))
	if retired == nil {
		t.Fatalf("want a refusal that names the annotation, got %s", refusal(last))
	}
	all, _ := harness.Kubectl(t, workload, "", "get", "secrets,configmaps", "--all-namespaces", "-o", "json")
	if output, ok := harness.Kubectl(t, workload, all, "replace", "-f", "-"); !ok {
		t.Fatalf("rewriting failed:\n%s", output)
	}
	last.Set("metadata.annotations[topopatch.io/retired-keys]", retired[1])
	roll(last)

	ns.WaitFor(cluster, func(live object.Object) error {
		if !regexp.MustCompile(`"secrets":\["aescbc/key2/\w+","identity"\]`).MatchString(live.Text(record)) {
			return fmt.Errorf("the record is %s", live.Text(record))
		}
		return nil
	})
	ns.HasCondition(cluster, keyReady, "Ready")
	for _, k := range []object.Object{old, next} {
		ns.ExpectUnspoken(k.Text("secret"))
	}
}
