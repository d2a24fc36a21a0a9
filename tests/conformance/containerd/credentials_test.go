package containerd

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kubeletconfig "k8s.io/kubelet/config/v1"
	credentialprovider "k8s.io/kubelet/pkg/apis/credentialprovider/v1"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
)

const logins = "/etc/kubernetes/static-image-credentials.json"

// providerFolders has the kubelet's folder of providers for each class.
var providerFolders = map[string]string{
	"kubeadm": "/etc/kubernetes/image-credential-provider/",
	"nodeadm": "/etc/eks/image-credential-provider/",
}

// newAirGappedNode has a mirror that needs a login, and a provider image that only the mirror has.
func newAirGappedNode(t *testing.T, class, registries string) (*node, *registry) {
	t.Helper()
	mirror, origin := newRegistry(t, true, "cache/providers"), newRegistry(t, false)
	config := fmt.Sprintf(`{globalImageRegistryMirror: %s, imageRegistries: [%s], credentialProviderImage: "%s/providers:v1"}`,
		mirror.entry("/cache", "mirror"), registries, origin.host)
	return newNode(t, class, config, secrets{"mirror": {"ca.crt": mirror.ca, "username": username, "password": password}}), mirror
}

func TestProvidersAreInstalledThroughTheMirror(t *testing.T) {
	t.Parallel()
	for class, folder := range providerFolders {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			n, mirror := newAirGappedNode(t, class, "")
			// Go sends nothing for loopback to a proxy, so only ctr's environment can show it.
			const proxy = "http://me:a b@127.0.0.1:1"
			n.runContainerd("HTTPS_PROXY="+proxy, "OTHER=1")
			n.stub("ctr", fmt.Sprintf(`[[ $2 != pull ]] || echo "$HTTPS_PROXY,$OTHER" >%s/proxy; exec %s "$@"`, n.root, tool(t, "ctr")))
			n.write(folder+"static-credential-provider", "the image's own")
			n.mustJoin()

			expect := func(path, want string) {
				t.Helper()
				if got := n.read(path); got != want {
					t.Errorf("%s holds %q, want %q", path, got, want)
				}
			}
			expect(folder+"dynamic-credential-provider", "dynamic-credential-provider")
			expect(folder+"static-credential-provider", "the image's own")
			expect("/proxy", proxy+",\n")

			// A second run has the providers, and a third the image, so neither pulls.
			served := mirror.served.Load()
			n.expectNoMount()
			n.mustJoin()
			must(t, os.RemoveAll(n.root+folder))
			n.mustJoin()
			expect(folder+"static-credential-provider", "static-credential-provider")
			if mirror.served.Load() != served {
				t.Error("the image was pulled again")
			}
			n.expectNoMount()
		})
	}
}

func TestALoginForTheWholeHostIsFoundToo(t *testing.T) {
	t.Parallel()
	n, _ := newAirGappedNode(t, "kubeadm", "")
	n.runContainerd()
	n.write(logins, strings.Replace(n.read(logins), "/cache", "", 1))
	n.mustJoin()
	harness.Contains(t, n.read(providerFolders["kubeadm"]+"static-credential-provider"), "static")
	n.expectNoMount()
}

func (n *node) expectNoMount() {
	n.t.Helper()
	// containerd 2.x keeps a mount of its own until it next collects garbage, which this forces.
	for _, arguments := range [][]string{{"create", "--id", "gc"}, {"delete", "--sync", "gc"}} {
		must(n.t, exec.Command(tool(n.t, "ctr"), append([]string{"--address", n.socket(), "leases"}, arguments...)...).Run())
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	must(n.t, err)
	left, err := filepath.Glob(n.root + "/run/topopatch.*")
	must(n.t, err)
	if len(left) > 0 || strings.Contains(string(mounts), n.root) {
		n.t.Errorf("the image is still mounted, or %q is left", left)
	}
}

func TestAFailedInstallStopsTheBootAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ registries, old, new, reason string }{
		"a wrong password": {"", "$HOME", "hunter2", "cannot pull"},
		"no login":         {"", "/cache", "/other", "the registry logins have none for"},
		"no such provider": {`{url: "https://gcr.io"}`, "", "", "has no gcr-credential-provider"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, _ := newAirGappedNode(t, "kubeadm", c.registries)
			n.runContainerd()
			n.write(logins, strings.ReplaceAll(n.read(logins), c.old, c.new))
			if output := n.mustStop(c.reason); strings.Contains(output, "hunter2") || strings.Contains(output, "$HOME") {
				t.Errorf("the password is in:\n%s", output)
			}
			n.expectNoMount()
		})
	}
}

// decodeStrictly refuses unknown and repeated fields, and minds their case, as the kubelet does.
func decodeStrictly(t *testing.T, text string, into any) {
	t.Helper()
	asJSON, err := yaml.YAMLToJSONStrict([]byte(text))
	must(t, err)
	faults, err := json.UnmarshalStrict(asJSON, into)
	if err != nil || len(faults) > 0 {
		t.Fatalf("%v %v in:\n%s", err, faults, text)
	}
}

func TestTheKubeletsTypesReadTheProviderFiles(t *testing.T) {
	t.Parallel()
	for class, want := range map[string][]string{
		"kubeadm": {"dynamic-credential-provider"},
		"nodeadm": {"ecr-credential-provider", "dynamic-credential-provider"},
	} {
		n, mirror := newAirGappedNode(t, class, `{url: "https://gcr.io"}, {url: "https://team.azurecr.io"}`)
		expectProviders := func(config kubeletconfig.CredentialProviderConfig, want ...string) {
			t.Helper()
			var names []string
			for _, provider := range config.Providers {
				names = append(names, provider.Name)
				if provider.APIVersion != credentialprovider.SchemeGroupVersion.String() || provider.DefaultCacheDuration == nil || len(provider.MatchImages) == 0 {
					t.Errorf("%s: the kubelet would refuse %+v", class, provider)
				}
			}
			if config.GroupVersionKind() != kubeletconfig.SchemeGroupVersion.WithKind("CredentialProviderConfig") || !slices.Equal(names, want) {
				t.Errorf("%s: got a %s of %q, want %q", class, config.GroupVersionKind(), names, want)
			}
		}

		var outer kubeletconfig.CredentialProviderConfig
		decodeStrictly(t, n.read("/etc/kubernetes/image-credential-provider-config.yaml"), &outer)
		expectProviders(outer, want...)

		dispatcher := harness.Parse(t, n.read("/etc/kubernetes/dynamic-credential-provider-config.yaml"))[0]
		harness.Equal(t, dispatcher, "credentialProviderPluginBinDir", providerFolders[class])
		embedded, err := yaml.Marshal(dispatcher.At("credentialProviders"))
		must(t, err)
		var inner kubeletconfig.CredentialProviderConfig
		decodeStrictly(t, string(embedded), &inner)
		expectProviders(inner, "acr-credential-provider", "gcr-credential-provider", "static-credential-provider")

		var response credentialprovider.CredentialProviderResponse
		decodeStrictly(t, n.read(logins), &response)
		if got := response.Auth[mirror.host+"/cache"]; got.Username != username || got.Password != password {
			t.Errorf("%s: the response is %+v", class, response)
		}
	}
}
