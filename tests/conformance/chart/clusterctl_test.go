package chart

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"

	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestClusterctlInstallsGeneratesAndDeletes(t *testing.T) {
	ns := harness.NewNamespace(t)
	repository := t.TempDir()
	script := exec.Command(filepath.Join(harness.Root(), "packaging/clusterctl.sh"), repository, "registry.example.com/topopatch")
	script.Stderr = os.Stderr
	release := strings.TrimSpace(string(must(script.Output())(t)))
	ctl := newClusterctl(t, repository, release)
	kubeconfig := clusterctl.Kubeconfig{Path: harness.Server.Kubeconfig}

	installed := must(ctl.Init(t.Context(), clusterctl.InitOptions{Kubeconfig: kubeconfig, RuntimeExtensionProviders: []string{"topopatch"}}))(t)
	if got, want := fmt.Sprint(installed[0].Images()), "[registry.example.com/topopatch:"+version(t)+"]"; got != want {
		t.Errorf("got the images %s, want %s", got, want)
	}
	issueCertificates(t)
	replica := startPod(t, "topopatch", binary)
	awaitDiscovered(t, "True")

	t.Log("each example is a flavor that brings its class")
	generate := func(flavor string) object.List {
		template := must(ctl.GetClusterTemplate(t.Context(), clusterctl.GetClusterTemplateOptions{
			Kubeconfig:               kubeconfig,
			ProviderRepositorySource: &clusterctl.ProviderRepositorySourceOptions{InfrastructureProvider: "topopatch:v" + version(t), Flavor: flavor},
			TargetNamespace:          ns.Name,
			ClusterName:              "generated",
		}))(t)
		return harness.Parse(t, string(must(template.Yaml())(t)))
	}
	for _, example := range must(filepath.Glob(filepath.Join(harness.Root(), "examples/*/*.yaml")))(t) {
		provider := filepath.Base(filepath.Dir(example))
		objects := generate(strings.TrimSuffix(provider+"-"+strings.TrimSuffix(filepath.Base(example), ".yaml"), "-cluster"))
		harness.Equal(t, harness.One(t, objects, "ClusterClass"), "metadata.name", "topopatch-"+provider+"-v2")
		harness.Equal(t, harness.One(t, objects, "Cluster"), "metadata.name", "generated")
	}
	objects := generate("nutanix")
	cluster := harness.One(t, objects, "Cluster")
	cluster.Set(clusterConfig+".nutanix.controlPlaneEndpoint.host", "198.51.100.10")
	cluster.Set(clusterConfig+".addons", map[string]any{"ccm": map[string]any{"install": false}})
	ns.Apply(objects...)
	got := ns.Reconciled(cluster)
	harness.Equal(t, got.Infrastructure, "spec.controlPlaneEndpoint", "{host: 198.51.100.10, port: 6443}")

	t.Log("as the manual warns, the ExtensionConfig is all that `clusterctl delete` leaves")
	replica.kill()
	check(t, ctl.Delete(t.Context(), clusterctl.DeleteOptions{Kubeconfig: kubeconfig, RuntimeExtensionProviders: []string{"topopatch"}}))
	check(t, harness.Server.Client.Delete(t.Context(), extensionConfig.Unstructured()))
	for _, component := range installed[0].Objs() {
		if component.GetKind() != "Namespace" {
			expectGone(t, component.Object)
		}
	}
}

// newClusterctl makes the management cluster look as if clusterctl had installed Cluster API, and
// returns a client whose every repository in use is local.
func newClusterctl(t *testing.T, repository, release string) clusterctl.Client {
	t.Helper()
	metadata := must(os.ReadFile(filepath.Join(must(capi.ModuleDir("sigs.k8s.io/cluster-api"))(t), "metadata.yaml")))(t)
	coreRelease := filepath.Join(repository, "cluster-api/v1.14.0")
	check(t, os.MkdirAll(coreRelease, 0o700))
	check(t, os.WriteFile(filepath.Join(coreRelease, "metadata.yaml"), metadata, 0o600))
	file := filepath.Join(repository, "clusterctl.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, `
overridesFolder: %[1]s/overrides
cert-manager: {externallyProvisioned: "true"}
providers:
- {name: cluster-api, type: CoreProvider, url: %[2]s/core-components.yaml}
- {name: topopatch, type: RuntimeExtensionProvider, url: %[3]s/runtime-extension-components.yaml}
- {name: topopatch, type: InfrastructureProvider, url: %[1]s/infrastructure-topopatch/%[4]s/metadata.yaml}
`, repository, coreRelease, release, filepath.Base(release)), 0o600))

	check(t, capi.RegisterWithClusterctl(t.Context(), harness.Server, file))
	return must(clusterctl.New(t.Context(), file))(t)
}
