package recovery

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// ca stands for the Secrets that Cluster API makes once the infrastructure is ready.
var ca = secret("demo-ca", map[string]string{"tls.crt": "stands in for the CA"})

var orders = []string{
	"key,ca,cluster", "key,cluster,ca", "ca,key,cluster", "ca,cluster,key", "cluster,key,ca", "cluster,ca,key",
}

// backUp runs a Cluster, and returns its manifest, what kubectl saves of it, and its key's content.
func backUp(t *testing.T) (object.Object, map[string]object.Object, string) {
	ns, cluster := setUp(t)
	want := run(ns, cluster)
	ns.Apply(ca)
	saved := map[string]object.Object{"key": save(t, ns, key), "ca": save(t, ns, ca), "cluster": save(t, ns, cluster)}
	for _, o := range saved {
		o.Delete("metadata.namespace")
	}
	return cluster, saved, want
}

func TestTheKeyOutlivesItsClusterAndServesTheNextOne(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t)
	want := run(ns, cluster)
	output, _ := ns.Kubectl(key, "delete", "-f", "-")
	harness.Contains(t, output, "denied", "delete the Cluster first")

	ns.Delete(cluster)
	expectKey(t, ns, want)
	run(ns, cluster)
	expectKey(t, ns, want)

	ns.Delete(cluster)
	ns.Delete(key)
}

func TestARestoreFromKubectlKeepsTheKeyInEveryOrder(t *testing.T) {
	t.Parallel()
	cluster, saved, want := backUp(t)
	for _, order := range orders {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			ns, _ := setUp(t)
			steps := strings.Split(order, ",")
			for i, step := range steps {
				ns.Accepted(saved[step], "apply", "-f", "-")
				if step == "cluster" && slices.Index(steps, "key") > i {
					ns.HasCondition(cluster, keyReady, "KeyMissing")
				}
			}
			ns.HasCondition(cluster, keyReady, "Ready")
			expectKey(t, ns, want)
		})
	}
}

// Git has the manifest, which shows nothing of a running cluster, and an annotation left over from
// the day that encryption was added.
func TestARestoreFromGitKeepsTheKeyInEveryOrder(t *testing.T) {
	t.Parallel()
	cluster, saved, want := backUp(t)
	cluster.Set("metadata.annotations[topopatch.io/allow-encryption-change]", "aescbc")
	inGit := map[string]object.Object{"cluster": cluster, "ca": ca, "key": key.Clone()}
	inGit["key"]["data"] = saved["key"]["data"]

	for _, order := range orders {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			ns, _ := setUp(t)
			var items object.List
			for step := range strings.SplitSeq(order, ",") {
				items = append(items, harness.SetApart(inGit[step].Clone()))
			}
			ns.Accepted(object.Object{"apiVersion": "v1", "kind": "List", "items": items}, "apply", "-f", "-")
			ns.Reconciled(cluster)
			expectKey(t, ns, want)
		})
	}

	t.Run("the Secrets come after a new key has been made", func(t *testing.T) {
		t.Parallel()
		ns, _ := setUp(t)
		run(ns, harness.SetApart(cluster.Clone()))
		fresh := ns.Get(cluster).Text(record)
		ns.Apply(ca, inGit["key"])
		ns.WaitFor(cluster, func(live object.Object) error {
			if live.Text(record) == fresh {
				return errors.New("the record has the new key")
			}
			return nil
		})
		expectKey(t, ns, want)
	})

	recorded := cluster.Clone()
	recorded.Set(record, saved["cluster"].Text(record))
	for name, first := range map[string]object.List{"the CA is back": {ca, harness.SetApart(cluster.Clone())}, "Git has the record": {harness.SetApart(recorded)}} {
		t.Run("the key comes late, and "+name, func(t *testing.T) {
			t.Parallel()
			ns, _ := setUp(t)
			ns.Apply(first...)
			ns.Warned(cluster, "EncryptionKeyLost", "does not exist")
			ns.Blocked(cluster, "[encryption-key-lost]")
			ns.Apply(inGit["key"])
			ns.Reconciled(cluster)
			expectKey(t, ns, want)
		})
	}
}
