//go:build boot

package boot

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// shell is an image with a shell and its usual tools.
const shell = "registry.k8s.io/base:v1"

// tryKubectl runs kubectl against the workload cluster, through its endpoint.
func (c *cluster) tryKubectl(args ...string) (string, error) {
	cmd := exec.Command(os.Getenv("KUBECTL"), "--kubeconfig", c.kubeconfig, "--cache-dir", c.kubeconfig+".cache", "--request-timeout=10s")
	cmd.Args = append(cmd.Args, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// kubectl tries until it succeeds, since the endpoint is away for a moment whenever kube-vip restarts.
func (c *cluster) kubectl(args ...string) (output string) {
	c.t.Helper()
	c.await("kubectl", func() (err error) {
		output, err = c.tryKubectl(args...)
		return err
	})
	return output
}

// startPod starts a Pod that sleeps on a node.
func (c *cluster) startPod(name, image string, node *site.Node) {
	c.t.Helper()
	placement := fmt.Sprintf(`--overrides={"spec": {"nodeName": %q, "terminationGracePeriodSeconds": 0}}`, node.Name)
	c.kubectl("run", name, "--image="+image, placement, "--command", "--", "sleep", "3600")
}

// runInPod starts a Pod, and returns what a script prints there.
func (c *cluster) runInPod(name, image string, node *site.Node, script string) string {
	c.t.Helper()
	c.startPod(name, image, node)
	return c.kubectl("exec", name, "--", "sh", "-ec", script)
}

// kubelet returns the configuration that a node's kubelet runs with.
func (c *cluster) kubelet(t *testing.T, node *site.Node) object.Object {
	return harness.Parse(t, c.kubectl("get", "--raw", "/api/v1/nodes/"+node.Name+"/proxy/configz"))[0].At("kubeletconfig")
}

// expectServices checks that a Pod finds a Service by its name, which takes CoreDNS and kube-proxy.
func (c *cluster) expectServices(t *testing.T, node *site.Node) {
	harness.Contains(t, c.runInPod("resolver", shell, node, "nslookup -type=a kubernetes.default.svc.cluster.local"), "172.21.0.1")
}
