package addons

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const (
	core          = "cluster.x-k8s.io/v1beta2"
	caaph         = "addons.cluster.x-k8s.io/v1alpha1"
	clusterConfig = "spec.topology.variables[clusterConfig].value"
	addons        = clusterConfig + ".addons"
	clusterLabel  = "metadata.labels[cluster.x-k8s.io/cluster-name]"
	addonLabel    = "metadata.labels[topopatch.io/addon]"
	isPaused      = "metadata.annotations[cluster.x-k8s.io/paused]"
)

// cluster is a provider's example without machines.
type cluster struct {
	*harness.Namespace
	// object is the Cluster, for the test to edit and apply.
	object   object.Object
	workload *apiserver.Server

	t *testing.T
}

// newCluster sets further variables in clusterConfig. The Cluster is not applied yet.
func newCluster(t *testing.T, provider string, config object.Object) *cluster {
	c := &cluster{Namespace: harness.NewNamespace(t), t: t}
	c.Apply(harness.Load(t, "clusterclass/"+provider+"/clusterclass.yaml", nil)...)
	c.object = harness.SetApart(harness.One(t, harness.Example(t, "examples/"+provider+"/cluster.yaml", nil), "Cluster"))
	maps.Copy(c.object.At(clusterConfig), config)
	c.object.Set(addons+".chartRepository.url", repository.URL+"/first")
	c.object.Delete("spec.topology.workers")
	c.object.Set("spec.topology.controlPlane."+isPaused, "true")
	c.object.Set("spec.clusterNetwork.services.cidrBlocks", []string{"10.0.0.0/24"})
	if provider != "nutanix" {
		c.object.Set("spec.controlPlaneEndpoint", object.Object{"host": c.Name + ".example.com", "port": 6443})
	}
	return c
}

// withAddons is a Docker Cluster, which needs no Secret.
func withAddons(t *testing.T, yaml string) *cluster {
	return newCluster(t, "docker", object.Object{"addons": map[string]any(harness.Parse(t, yaml)[0])})
}

// start applies the Cluster, and gives it an API server.
func (c *cluster) start() harness.Topology {
	c.t.Helper()
	must(c.t, installProvider())
	group := &process.Group{Dir: c.t.TempDir()}
	c.t.Cleanup(group.Stop)
	var err error
	c.workload, err = apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS"))
	must(c.t, err)
	c.Apply(c.object)
	topology := c.Reconciled(c.object)
	c.Provision(topology, c.workload)
	patchStatus(c.t, harness.Server, topology.ControlPlane, `{"initialized": true, "initialization": {"controlPlaneInitialized": true}}`)
	return topology
}

// says waits until AddonsReady has a status, and some text in its message.
func (c *cluster) says(status, text string) {
	c.t.Helper()
	c.WaitFor(c.object, func(live object.Object) error {
		c.removeWebhooks()
		if got := live.At("status.conditions[AddonsReady]"); got.Text("status") != status || !strings.Contains(got.Text("message"), text) {
			return fmt.Errorf("want %s with %q, got %v", status, text, got)
		}
		return nil
	})
}

// No Pod would answer the webhooks of a real chart.
func (c *cluster) removeWebhooks() {
	for _, kind := range []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		must(c.t, c.workload.Client.DeleteAllOf(c.t.Context(), named("admissionregistration.k8s.io/v1", kind, "").Unstructured()))
	}
}

// proxy returns our HelmChartProxy for an add-on, once there is one.
func (c *cluster) proxy(addon string) (found object.Object) {
	c.t.Helper()
	c.Eventually(func(context.Context) error {
		for _, found = range list(c.t, harness.Server, caaph, "HelmChartProxy", client.InNamespace(c.Name)) {
			if found.Text(addonLabel) == addon {
				return nil
			}
		}
		return fmt.Errorf("no proxy for %s", addon)
	})
	return found
}

// revisions returns the uid of each revision that Helm has stored in a cluster, by RELEASE.vNUMBER.
func revisions(t *testing.T, server *apiserver.Server, options ...client.ListOption) map[string]string {
	found := map[string]string{}
	for _, secret := range list(t, server, "v1", "Secret", append(options, client.MatchingLabels{"owner": "helm"})...) {
		found[strings.TrimPrefix(secret.Name(), "sh.helm.release.v1.")] = secret.Text("metadata.uid")
	}
	return found
}

// inWorkload waits for an object in the workload cluster.
func (c *cluster) inWorkload(o object.Object) object.Object {
	c.t.Helper()
	live := o.Unstructured()
	c.Eventually(func(ctx context.Context) error {
		return c.workload.Client.Get(ctx, client.ObjectKeyFromObject(live), live)
	})
	return live.Object
}

func (c *cluster) goneFromWorkload(o object.Object) {
	c.t.Helper()
	c.Eventually(func(ctx context.Context) error {
		if err := c.workload.Client.Get(ctx, client.ObjectKeyFromObject(o.Unstructured()), o.Unstructured()); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is still there (%v)", o.ID(), err)
		}
		return nil
	})
}

func (c *cluster) create(yaml string) {
	c.t.Helper()
	for _, o := range harness.Parse(c.t, yaml) {
		must(c.t, c.workload.Client.Create(c.t.Context(), o.Unstructured()))
	}
}

func list(t *testing.T, server *apiserver.Server, apiVersion, kind string, options ...client.ListOption) (objects object.List) {
	t.Helper()
	all := &unstructured.UnstructuredList{}
	all.SetAPIVersion(apiVersion)
	all.SetKind(kind + "List")
	must(t, server.Client.List(t.Context(), all, options...))
	for _, item := range all.Items {
		objects = append(objects, item.Object)
	}
	return objects
}

func merging(json string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(json)) }

func patchStatus(t *testing.T, server *apiserver.Server, o object.Object, status string) {
	t.Helper()
	must(t, server.Client.Status().Patch(t.Context(), o.Unstructured(), merging(`{"status": `+status+`}`)))
}
