package conformance

import (
	"slices"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestRenderEqualsTheManagerOnEveryExample(t *testing.T) {
	t.Parallel()
	eachExample(t, func(t *testing.T, class, clusters object.List) {
		if _, isManaged := clusters[0].Get(clusterConfig + ".etcd.managed"); !isManaged {
			expectSameObjects(t, class, clusters)
			return
		}
		// Nothing may be made until the chart enables it. The package etcd does that, and compares there.
		ns := harness.NewNamespace(t)
		ns.Apply(append(class, clusters[0])...)
		ns.Blocked(clusters[0], "managedEtcd.enabled")
		if made := ns.Generated(clusters[0]); len(made) > 0 {
			t.Errorf("the manager made %q", made.IDs())
		}
	})
}

func TestRenderEqualsTheManagerOnInlineClasses(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"v1beta2", "v1beta1", "managed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			class, clusters := loadToy(t, name)
			expectSameObjects(t, class, clusters)
		})
	}
}

// These Clusters pass admission, so without topopatch only a condition would show their fault.
func TestRenderRefusesWhatTheManagerCannotReconcile(t *testing.T) {
	t.Parallel()
	const pool = deployments + "[overrides]"
	for name, c := range map[string]struct {
		edit func(class, cluster object.Object)
		code string
	}{
		"variable not set": {func(_, c object.Object) { c.Set(pool+".class", "gpu-linux") }, "patch-failed"},
		"missing parent": {func(c, _ object.Object) {
			c.Items("spec.patches[site].definitions")[0].Items("jsonPatches")[1].Set("path", "/spec/template/spec/a/b")
		}, "patch-failed"},
		"failing condition": {func(c, _ object.Object) { c.Set("spec.patches[proxy].enabledIf", "{{ eq .machine.cores 4 }}") }, "patch-failed"},
		"no surge": {func(_, c object.Object) {
			c.Set(pool+".rollout.strategy", object.Object{"type": "RollingUpdate", "rollingUpdate": object.Object{"maxSurge": 0}})
		}, "pool-refused"},
		"tainted MachinePool": {func(_, c object.Object) {
			c.Set("spec.topology.workers.machinePools[own].taints", c.Items(pool+".taints"))
		}, "pool-refused"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			class, clusters := loadToy(t, "v1beta2")
			ns := harness.NewNamespace(t)
			// A pool that is refused at creation is not tried again until the control plane is up.
			ns.Apply(class...)
			ns.Apply(clusters[0])
			ns.Reconciled(clusters[0])
			c.edit(class[0], clusters[0])
			ns.Apply(class[0], clusters[0])
			message := ns.Refused(clusters[0])

			found := validate(t, append(class, clusters[0]))
			if !slices.ContainsFunc(found, func(f finding) bool { return f.Code == c.code }) {
				t.Errorf("the manager says %q; want %s among %+v", message, c.code, found)
			}
		})
	}
}

// expectSameObjects applies a class and Clusters, and renders them against the server's own CRDs.
func expectSameObjects(t *testing.T, class, clusters object.List) {
	t.Helper()
	ns := harness.NewNamespace(t)
	ns.Apply(class...)
	// The air-gapped example waits for a Secret.
	ns.Apply(mirrorSecret(password))
	// So does the one with external etcd.
	for _, name := range []string{"external-etcd-etcd", "external-etcd-apiserver-etcd-client"} {
		ns.Apply(object.Object{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name},
			"stringData": map[string]any{"tls.crt": "-----BEGIN CERTIFICATE-----", "tls.key": "-----BEGIN PRIVATE KEY-----"}})
	}
	ns.Apply(clusters...)
	for _, cluster := range clusters {
		ns.ExpectRendered(class, cluster)
	}
}
