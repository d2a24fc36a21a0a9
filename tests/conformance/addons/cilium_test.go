package addons

import (
	"context"
	"fmt"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// rollOut writes the status that a workload's controller would.
func (c *cluster) rollOut(o object.Object) {
	patchStatus(c.t, c.workload, o, fmt.Sprintf(`{"observedGeneration": %d, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1,
		"numberReady": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}`, c.inWorkload(o).Int("metadata.generation")))
}

func TestCiliumPullsItsImagesFirstAndReplacesKubeProxyLast(t *testing.T) {
	t.Parallel()
	c := withAddons(t, "cni: {provider: Cilium}")
	c.start()
	c.says("True", "")
	agents, kubeProxy := named("apps/v1", "DaemonSet", "kube-system/cilium"), named("apps/v1", "DaemonSet", "kube-system/kube-proxy")
	const image = "spec.template.spec.containers[agent].image"

	c.object.Set(addons+".cni.version", "1.20.0")
	c.Apply(c.object)
	puller := named("apps/v1", "DaemonSet", "kube-system/cilium-pre-flight-check")
	harness.Equal(t, c.inWorkload(puller), image, "cilium:1.20.0")
	c.rollOut(puller)
	c.says("False", "pull the images of 1.20.0")
	harness.Equal(t, c.proxy("cilium"), "spec.version", "1.19.4")
	c.rollOut(named("apps/v1", "Deployment", "kube-system/cilium-pre-flight-check"))
	c.says("True", "")
	harness.Equal(t, c.inWorkload(agents), image, "cilium:1.20.0")
	c.goneFromWorkload(puller)

	kubeProxy["spec"] = c.inWorkload(agents)["spec"]
	must(t, c.workload.Client.Create(t.Context(), kubeProxy.Unstructured()))
	c.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-proxy, namespace: kube-system}}")
	c.object.Set(clusterConfig+".kubeProxy.mode", "disabled")
	c.Apply(c.object)
	c.Eventually(func(context.Context) error {
		return harness.Has("spec.template.metadata.annotations[topopatch.io/replaces-kube-proxy]")(c.inWorkload(agents))
	})
	c.says("False", "its agents to replace kube-proxy")
	c.inWorkload(kubeProxy)
	c.rollOut(agents)
	c.goneFromWorkload(kubeProxy)
	c.goneFromWorkload(named("v1", "ConfigMap", "kube-system/kube-proxy"))
	c.says("True", "")
}
