package addons

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
)

const (
	balancer = "serviceLoadBalancer: {provider: MetalLB, configuration: {addressRanges: [{start: 198.51.100.1, end: 198.51.100.9}]}}\n"
	text     = "{{ .Cluster }} {{{ \"\\u007b\" }} \u2028 é"
)

var poolDefinition = named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "ipaddresspools.metallb.io")

// unchanged returns a check that Helm has neither made a revision nor made MetalLB's CRD again.
func (c *cluster) unchanged() func(after string) {
	state := func() map[string]string {
		uids := revisions(c.t, c.workload)
		uids["CRD"] = c.inWorkload(poolDefinition).Text("metadata.uid")
		return uids
	}
	before := state()
	return func(after string) {
		c.t.Helper()
		if diff := cmp.Diff(before, state()); diff != "" {
			c.t.Fatalf("after %s (-before +after):\n%s", after, diff)
		}
	}
}

// follows waits until each of so many HelmReleaseProxies has a repository, and is ready.
func (c *cluster) follows(url string, count int) {
	c.t.Helper()
	c.Eventually(func(context.Context) error {
		releases := list(c.t, harness.Server, caaph, "HelmReleaseProxy", client.InNamespace(c.Name))
		for _, release := range releases {
			if release.Text("spec.repoURL") != url || release.Text("status.conditions[Ready].status") != "True" {
				return fmt.Errorf("%s has %s and %v", release.Name(), release.Text("spec.repoURL"), release["status"])
			}
		}
		if len(releases) != count {
			return fmt.Errorf("there are %d releases", len(releases))
		}
		return nil
	})
}

func TestNothingIsUninstalledByAccident(t *testing.T) {
	c := withAddons(t, balancer+"custom: [{name: note, chart: note, version: 1.0.0, namespace: notes}]")
	note := c.object.At(addons + ".custom[note]")
	note.Set("extraValues", object.Object{"text": text})
	c.start()
	c.says("True", "")
	values := func() (got map[string]any) {
		must(t, json.Unmarshal([]byte(c.inWorkload(named("v1", "ConfigMap", "notes/note")).Text("data.values")), &got))
		return got
	}
	if got := values()["text"]; got != text {
		t.Errorf("the chart was given %q, want %q", got, text)
	}
	expectUnchanged := c.unchanged()

	move := func(folder string) {
		c.object.Set(addons+".chartRepository.url", repository.URL+folder)
		c.Apply(c.object)
	}
	move("/second")
	c.follows(repository.URL+"/second", 2)
	expectUnchanged("a move")

	move("/third")
	c.WaitFor(c.proxy("metallb"), harness.Has(isPaused))
	replica.Stop()
	must(t, startTopopatch(t.Context()))
	c.follows(repository.URL+"/third", 2)
	expectUnchanged("a restart in the middle of a move")

	note.Set("namespace", "elsewhere")
	harness.Contains(t, fmt.Sprint(c.TryApply(c.object)), "[addon-changed]")
	note.Set("namespace", "notes")

	c.object.Delete(addons + ".serviceLoadBalancer")
	c.Apply(c.object)
	c.Warned(c.object, "AddonLeftInstalled", "delete HelmChartProxy metallb-")
	c.follows(repository.URL+"/third", 2)
	c.inWorkload(named("metallb.io/v1beta1", "IPAddressPool", "metallb-system/metallb"))
	expectUnchanged("the removal of a variable")

	t.Log("a change of values applies at once, even if it leaves none")
	note.Delete("extraValues")
	c.Apply(c.object)
	c.Eventually(func(context.Context) error {
		if got := values(); len(got) > 0 {
			return fmt.Errorf("the chart still has %v", got)
		}
		return nil
	})
}

func TestCARENsReleaseIsTakenOverInPlace(t *testing.T) {
	t.Parallel()
	c := withAddons(t, balancer)
	caren := c.registerCAREN()
	live := c.start().Cluster
	c.says("False", "CAREN is still registered")

	// CAREN writes the same values as YAML, and serves its charts under a CA of its own.
	manifest, err := json.Marshal(c.object)
	must(t, err)
	proxy := harness.One(t, harness.Render(t, string(manifest), "clusterclass/docker/clusterclass.yaml"), "HelmChartProxy")
	values, err := yaml.JSONToYAML([]byte(proxy.Text("spec.valuesTemplate")))
	must(t, err)
	authority := named("v1", "Secret", "carens-ca")
	authority.Set("stringData[ca.crt]", string(harness.Server.Certificate.CABundle))
	proxy.Set("metadata", object.Object{"name": "metallb-0192f3a1-7b2c-7d4e-8f5a-6b7c8d9e0f1a", "ownerReferences": object.List{
		{"apiVersion": core, "kind": "Cluster", "name": live.Name(), "uid": live.Text("metadata.uid")},
	}})
	proxy.Delete("spec.options")
	proxy.Set("spec.valuesTemplate", string(values))
	proxy.Set("spec.repoURL", repository.URL+"/carens")
	proxy.Set("spec.tlsConfig.caSecret.name", authority.Name())
	c.Apply(authority, proxy)
	c.follows(repository.URL+"/carens", 1)
	expectUnchanged, uid := c.unchanged(), c.Get(proxy).Text("metadata.uid")

	must(t, harness.Server.Client.Delete(t.Context(), caren.Unstructured()))
	c.says("False", proxy.Name()+" already installs this add-on")
	c.Warned(c.object, "AddonWithheld", "topopatch.io/adopt-addons=true")

	c.object.Set("metadata.annotations[topopatch.io/adopt-addons]", "true")
	c.Apply(c.object)
	c.follows(repository.URL+"/first", 1)
	c.says("True", "")
	expectUnchanged("the take-over")
	if adopted := c.proxy("metallb"); adopted.Text("metadata.uid") != uid || adopted.At("spec.tlsConfig") != nil {
		t.Errorf("want the same proxy without CAREN's CA, got %v", adopted)
	}
}

// registerCAREN has Cluster API discover an extension with CAREN's handler, for this namespace.
func (c *cluster) registerCAREN() object.Object {
	const hooks = "hooks.runtime.cluster.x-k8s.io/v1alpha1"
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status": "Success", "handlers": [{"name": "caren-bcu", "requestHook": {"apiVersion": %q, "hook": "BeforeClusterUpgrade"}}]}`, hooks)
	}))
	c.t.Cleanup(server.Close)
	bundle, err := cert.EncodeCertificates(server.Certificate())
	must(c.t, err)
	config := named("runtime.cluster.x-k8s.io/v1beta2", "ExtensionConfig", "caren")
	config.Set("spec.clientConfig", object.Object{"url": server.URL, "caBundle": bundle})
	config.Set("spec.namespaceSelector.matchLabels[kubernetes.io/metadata.name]", c.Name)
	live := config.Unstructured()
	must(c.t, harness.Server.Client.Create(c.t.Context(), live))
	c.Eventually(func(ctx context.Context) error {
		if err := harness.Server.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil || strings.Contains(fmt.Sprint(live.Object["status"]), "caren-bcu") {
			return err
		}
		return errors.New("it is not discovered")
	})
	return config
}

func TestAReleaseThatWasInstalledByHandIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := withAddons(t, "nfd: {}")
	c.start()
	c.says("True", "")
	_, err := helm.Run("install", "cosi-controller", "cosi", "--repo", repository.URL, "--ca-file", harness.Server.Certificate.CertFile,
		"--kubeconfig", c.workload.Kubeconfig, "--namespace", "container-object-storage-system", "--create-namespace", "--set=mine=true")
	must(t, err)
	c.object.Set(addons+".cosi", object.Object{})
	c.Apply(c.object)
	c.says("False", "has a Helm release container-object-storage-system/cosi-controller already")
}
