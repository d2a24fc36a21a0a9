package conformance

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// globFiles returns the files that match a pattern, both being paths from the root of the repository.
func globFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(harness.Root(), pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, harness.Root()+"/")
	}
	return paths
}

// expectAdmitted ignores any kind but KubeadmControlPlane and KubeadmConfig.
func expectAdmitted(t *testing.T, ns *harness.Namespace, apiVersion, kind string, spec object.Object) {
	t.Helper()
	if err := admit(ns, apiVersion, kind, spec); err != nil {
		t.Error(err)
	}
}

// admit gives the spec of a KubeadmControlPlane or KubeadmConfig to the real CRD and webhooks, which
// check more on these than on their templates.
func admit(ns *harness.Namespace, apiVersion, kind string, spec object.Object) error {
	o := object.Object{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": "checked"}}
	o.Set("spec", spec)
	switch kind {
	case "KubeadmConfig":
	case "KubeadmControlPlane":
		// What the topology controller adds to a template.
		o.Set("spec.version", "v1.34.3")
		machines := object.Object{"kind": "DockerMachineTemplate", "name": "checked"}
		if strings.HasSuffix(apiVersion, "/v1beta1") {
			machines["apiVersion"] = "infrastructure.cluster.x-k8s.io/v1beta1"
			o.Set("spec.machineTemplate.infrastructureRef", machines)
		} else {
			machines["apiGroup"] = "infrastructure.cluster.x-k8s.io"
			o.Set("spec.machineTemplate.spec.infrastructureRef", machines)
		}
	default:
		return nil
	}
	_, err := ns.DryRun(o)
	return err
}

// `cargo test` holds `topopatch validate` to the same cases.
func TestTheKubeadmProvidersRefuseWhatValidateDoes(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	groups := map[string]string{"KubeadmConfig": "bootstrap", "KubeadmControlPlane": "controlplane"}
	for _, c := range harness.Parse(t, string(harness.ReadFile(t, "tests/fixtures/topology/kubeadm.yaml")))[0].Items("cases") {
		apiVersion := groups[c.Kind()] + ".cluster.x-k8s.io/" + cmp.Or(c.Text("version"), "v1beta2")
		isRefused := c.Text("at") != ""

		template := object.Object{"apiVersion": apiVersion, "kind": c.Kind() + "Template"}
		template.Set("metadata.name", "checked")
		template.Set("spec.template.spec", c.At("spec").Clone())
		if _, err := ns.DryRun(template); (err != nil) != (isRefused && c["templatePasses"] != true) {
			t.Errorf("%s: for the template, the provider says %v", c.Text("name"), err)
		}

		spec := c.At("spec").Clone()
		if replicas, isSet := c.Get("replicas"); isSet {
			spec.Set("replicas", replicas)
		}
		if err := admit(ns, apiVersion, c.Kind(), spec); (err != nil) != isRefused {
			t.Errorf("%s: for the object, the provider says %v", c.Text("name"), err)
		}
	}
}

func TestTheKubeadmProvidersAdmitEveryProviderGolden(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	templates := func(path string) object.List {
		return harness.Parse(t, string(harness.ReadFile(t, path)))[0].Items("templates")
	}
	for _, golden := range globFiles(t, "tests/fixtures/providers/*/*.expected.yaml") {
		patched := templates(golden)
		for i, input := range templates(strings.Replace(golden, ".expected", "", 1)) {
			if kind := strings.TrimSuffix(input.Kind(), "Template"); strings.HasPrefix(kind, "Kubeadm") {
				t.Run(golden+" "+input.Text("holder"), func(t *testing.T) {
					expectAdmitted(t, ns, input.Text("apiVersion"), kind, patched[i].At("spec"))
				})
			}
		}
	}
}

func TestTheKubeadmProvidersAdmitEveryExample(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	for _, example := range globFiles(t, "examples/*/*.yaml") {
		t.Run(strings.TrimPrefix(example, "examples/"), func(t *testing.T) {
			class := filepath.Join("clusterclass", filepath.Base(filepath.Dir(example)))
			cmd := harness.Topopatch("render", "--env", "-f", class, "-f", example)
			var findings strings.Builder
			cmd.Env, cmd.Stderr = []string{}, &findings
			stream, err := cmd.Output()
			if err != nil {
				t.Fatalf("%v:\n%s", err, &findings)
			}
			for _, o := range harness.Parse(t, string(stream)) {
				kind, spec := o.Kind(), o.At("spec")
				if kind == "KubeadmConfigTemplate" {
					kind, spec = "KubeadmConfig", o.At("spec.template.spec")
				}
				expectAdmitted(t, ns, o.Text("apiVersion"), kind, spec)
			}
		})
	}
}

// The rule invalid-coredns-tag must refuse no tag that the provider takes.
func TestTheControlPlaneProviderAgreesOnCoreDNSTags(t *testing.T) {
	t.Parallel()
	const tag = "spec.kubeadmConfigSpec.clusterConfiguration.dns.imageTag"
	ns, cluster := setUp(t, nutanixClass, hardenedExample)
	cluster.Set(clusterConfig+".dns.coreDNS.image.tag", "v1.12.1_vendor.2")
	ns.Apply(cluster)
	controlPlane := ns.Reconciled(cluster).ControlPlane
	harness.Equal(t, controlPlane, tag, "v1.12.1_vendor.2")

	cluster.Set(clusterConfig+".dns.coreDNS.image.tag", "v1.12-fips")
	ns.Apply(cluster)
	harness.Contains(t, ns.Refused(cluster), "invalid-coredns-tag")
	controlPlane.Set(tag, "v1.12-fips")
	controlPlane.Set("metadata", object.Object{"name": "checked"})
	if _, err := ns.DryRun(controlPlane); err == nil || !strings.Contains(err.Error(), "failed to parse CoreDNS version") {
		t.Errorf("got %v, want the provider to refuse the tag too", err)
	}
}
