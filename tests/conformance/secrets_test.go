package conformance

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	// canary is part of every password here, so that one search finds any of them.
	canary   = "canary-0f-the-conformance-suite"
	password = canary + `-"\$HOME\n$(id)`
	rotated  = canary + "-rotated"

	moveLabel = "metadata.labels[clusterctl.cluster.x-k8s.io/move]"
)

var encryptionKey = ref("Secret", "demo-encryption-config")

// ref stands for a core object in a call that needs only its name.
func ref(kind, name string) object.Object {
	return object.Object{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name}}
}

// secret has its values in its metadata too, as `kubectl apply` leaves them.
func secret(name string, values map[string]string) object.Object {
	o := ref("Secret", name)
	o.Set("stringData", values)
	applied, _ := json.Marshal(o)
	o.Set("metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]", string(applied))
	return o
}

func entry(t *testing.T, secret object.Object, key string) string {
	t.Helper()
	value, err := base64.StdEncoding.DecodeString(secret.Text("data[" + key + "]"))
	if err != nil {
		t.Fatal(err)
	}
	return string(value)
}

func waitForEntry(t *testing.T, ns *harness.Namespace, secret object.Object, key, text string) object.Object {
	t.Helper()
	return ns.WaitFor(secret, func(live object.Object) error {
		if value := entry(t, live, key); !strings.Contains(value, text) {
			return fmt.Errorf("want %q in %q", text, value)
		}
		return nil
	})
}

func ownedBy(cluster object.Object) func(object.Object) error {
	return func(o object.Object) error {
		if owner := o.At("metadata.ownerReferences[" + cluster.Name() + "]"); owner.Text("uid") != cluster.Text("metadata.uid") {
			return fmt.Errorf("%s has the owners %v", o.ID(), o.Items("metadata.ownerReferences"))
		}
		return nil
	}
}

func expectOwned(t *testing.T, o, cluster object.Object) {
	t.Helper()
	if err := ownedBy(cluster)(o); err != nil {
		t.Error(err)
	}
	harness.Equal(t, o, moveLabel, `""`)
}

// expectUsersOwn checks that a Secret moves with its Cluster, and is not deleted with it.
func expectUsersOwn(t *testing.T, ns *harness.Namespace, secret object.Object) {
	t.Helper()
	live := ns.Get(secret)
	harness.Equal(t, live, moveLabel, `""`)
	if owners := live.Items("metadata.ownerReferences"); owners != nil {
		t.Errorf("%s has the owners %v", live.ID(), owners)
	}
}

// backedUp returns an object as a backup restores it: without status, uid or owners.
func backedUp(live object.Object) object.Object {
	o := live.Clone()
	delete(o, "status")
	metadata := map[string]any{}
	for _, key := range []string{"name", "labels", "annotations"} {
		if value, found := o.Get("metadata." + key); found {
			metadata[key] = value
		}
	}
	o["metadata"] = metadata
	return o
}

func TestARestoredClusterKeepsItsKeyAndRollsNothing(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, airGappedExample)
	cluster.Delete("metadata.annotations")
	cluster.Set("metadata.name", "demo")
	cluster.Set(clusterConfig+".encryptionAtRest", map[string]any{})
	mirror := mirrorSecret(password)
	ns.Apply(mirror, cluster)
	before := ns.Reconciled(cluster)
	key := ns.Get(encryptionKey)
	expectUsersOwn(t, ns, key)
	material := regexp.MustCompile(`secret: "(.{44})"`).FindStringSubmatch(entry(t, key, "config"))
	if material == nil {
		t.Fatal("the Secret has no key of 32 bytes")
	}
	ns.ExpectUnspoken(material[1])

	for _, order := range []string{"Secrets first", "Cluster first"} {
		t.Run(order, func(t *testing.T) {
			restored, _ := setUp(t, nutanixClass, airGappedExample)
			for _, o := range before.Objects {
				o = backedUp(o)
				if o.Kind() == "NutanixCluster" {
					o.Set("spec.prismCentral.credentialRef.namespace", restored.Name)
				}
				restored.Apply(o)
			}
			if order == "Cluster first" {
				restored.Apply(backedUp(before.Cluster))
				restored.Warned(cluster, "EncryptionKeyLost", "does not exist")
				restored.Gone(encryptionKey)
				restored.Apply(backedUp(key), mirror)
			} else {
				restored.Apply(backedUp(key), mirror, backedUp(before.Cluster))
			}
			after := restored.Reconciled(cluster)
			harness.ExpectRolled(t, before, after)
			restored.HasCondition(cluster, "EncryptionKeyReady", "Ready")
			harness.Equal(t, restored.Get(encryptionKey), "data.config", key.Text("data.config"))
			restored.ExpectUnspoken(material[1])
		})
	}
}

func TestAnExistingKeyIsAdopted(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	cluster.Set(clusterConfig+".encryptionAtRest", map[string]any{})
	config := `{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{resources: [secrets], ` +
		`providers: [{secretbox: {keys: [{name: key1, secret: "` + base64.StdEncoding.EncodeToString([]byte(canary + canary)[:32]) + `"}]}}]}]}`
	ns.Apply(secret(encryptionKey.Name(), map[string]string{"config": config}), cluster)

	ns.Reconciled(cluster)
	key := ns.Get(encryptionKey)
	expectUsersOwn(t, ns, key)
	if got := entry(t, key, "config"); got != config {
		t.Errorf("got %q, want %q", got, config)
	}
	ns.Warned(cluster, "EncryptionKeyDiffers", "does not list aescbc first")
	ns.ExpectUnspoken(canary)
}

func TestTheAnnotationAddsOneKeyToARunningCluster(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	ns.Apply(cluster)
	ns.Reconciled(cluster)
	ns.HasCondition(cluster, "EncryptionKeyReady", "NotNeeded")

	cluster.Set(clusterConfig+".encryptionAtRest", map[string]any{})
	cluster.Set(allowEncryptionChange, "aescbc")
	ns.Apply(cluster)
	waitForEntry(t, ns, encryptionKey, "config", "aescbc")
	ns.HasCondition(cluster, "EncryptionKeyReady", "Ready")

	ns.Delete(encryptionKey)
	ns.Warned(cluster, "EncryptionKeyLost", "restore it from a backup")
	ns.Gone(encryptionKey)
}

// The webhook is off here.
func TestAnEditThatGetsThroughRaisesAConditionAndAnEvent(t *testing.T) {
	t.Parallel()
	ns, cluster := setUp(t, nutanixClass, nutanixExample)
	cluster.Set(clusterConfig+".encryptionAtRest", map[string]any{})
	ns.Apply(cluster)
	ns.Reconciled(cluster)
	ns.WaitFor(cluster, harness.Has("metadata.annotations[topopatch.io/encryption-keys]"))
	original := entry(t, ns.Get(encryptionKey), "config")
	withKey := func(key string) object.Object {
		config := regexp.MustCompile(`secret: ".*"`).ReplaceAllString(original, "secret: "+key)
		o := encryptionKey.Clone()
		o.Set("data.config", []byte(config))
		return o
	}

	ns.Apply(withKey(base64.StdEncoding.EncodeToString([]byte(canary + canary)[:32])))
	ns.Warned(cluster, "EncryptionKeyLost", "no longer has aescbc/key1/")
	ns.HasCondition(cluster, "EncryptionKeyReady", "KeyDropped")
	ns.Apply(withKey(canary))
	ns.Warned(cluster, "EncryptionKeyLost", "API servers refuse")
	ns.HasCondition(cluster, "EncryptionKeyReady", "KeyUnusable")
	ns.ExpectUnspoken(canary)

	restored := encryptionKey.Clone()
	restored.Set("data.config", []byte(original))
	ns.Apply(restored)
	ns.HasCondition(cluster, "EncryptionKeyReady", "Ready")
}
