//go:build boot

package boot

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	class         = "clusterclass/nutanix/clusterclass.yaml"
	clusterConfig = "spec.topology.variables[clusterConfig].value"
	workerConfig  = "spec.topology.variables[workerConfig].value"
	pools         = "spec.topology.workers.machineDeployments"
	// patience bounds a wait in which nothing changes.
	patience = 3 * time.Minute
)

// cluster is one of the examples at a site of its own.
type cluster struct {
	*site.Site
	ns *harness.Namespace
	// object is the Cluster, for the test to edit before it calls boot.
	object object.Object

	t          *testing.T
	kubeconfig string
}

// newCluster applies the class and all that an example needs beside its Cluster. Unless env says
// otherwise, that has one control plane machine and one worker in each pool.
func newCluster(t *testing.T, example string, env map[string]string) *cluster {
	ns := harness.NewNamespace(t)
	c := &cluster{Site: site.Start(t, ns.Name), ns: ns, t: t}
	// The endpoint is the same in every test, and only one Cluster can have it.
	t.Cleanup(c.forget)
	values := map[string]string{
		"CLUSTER_NAME":                ns.Name,
		"CONTROL_PLANE_ENDPOINT_IP":   site.Endpoint,
		"CONTROL_PLANE_MACHINE_COUNT": "1",
		"WORKER_MACHINE_COUNT":        "1",
	}
	maps.Copy(values, env)
	objects := harness.Load(t, "examples/nutanix/"+example+".yaml", values)
	c.object = harness.One(t, objects, "Cluster")
	c.object.Set(clusterConfig+".nutanix.prismCentralEndpoint.additionalTrustBundle", c.PrivateCA.PEM)
	// The images of the examples' own network and storage cannot be built here.
	c.object.Set(clusterConfig+".addons", object.Object{
		"ccm":             c.object.At(clusterConfig + ".addons.ccm"),
		"chartRepository": object.Object{"url": charts.URL},
		"custom":          object.List{{"name": "network", "chart": "network", "version": "1.0.0", "namespace": "kube-system", "extraValues": object.Object{"image": shell}}},
	})
	ns.Apply(harness.Load(t, class, nil)...)
	ns.Apply(objects.OfKind("NutanixFailureDomain")...)
	c.addSecret("prism-central", prismLogin("admin", "made-up-for-the-provider"))
	c.addSecret("prism-viewer", prismLogin(site.ViewerUsername, site.ViewerPassword))
	return c
}

func prismLogin(username, password string) map[string]string {
	const format = `[{"type": "basic_auth", "data": {"prismCentral": {"username": %q, "password": %q}}}]`
	return map[string]string{"credentials": fmt.Sprintf(format, username, password)}
}

// addSecret makes the Secret <cluster>-<suffix>, and returns that name.
func (c *cluster) addSecret(suffix string, data map[string]string) string {
	secret := object.Object{"apiVersion": "v1", "kind": "Secret"}
	secret.Set("metadata.name", c.object.Name()+"-"+suffix)
	secret.Set("stringData", data)
	c.ns.Apply(secret)
	return secret.Name()
}

// forget deletes the Cluster without waiting for its machines, which the site powers off.
func (c *cluster) forget() {
	for _, args := range [][]string{
		{"patch", "--type=merge", `--patch={"spec": {"paused": true}}`},
		{"delete", "--wait=false"},
		{"patch", "--type=merge", `--patch={"metadata": {"finalizers": null}}`},
	} {
		cmd := exec.Command(os.Getenv("KUBECTL"), "--kubeconfig", harness.Server.Kubeconfig, "--namespace", c.ns.Name)
		cmd.Args = append(append(cmd.Args, args...), "clusters.cluster.x-k8s.io", c.object.Name())
		if output, err := cmd.CombinedOutput(); err != nil && !strings.Contains(string(output), "NotFound") {
			c.t.Errorf("%s: %v\n%s", cmd, err, output)
		}
	}
}

// boot applies the Cluster, and waits until it has so many Machines with a Node, all Ready and up to date.
func (c *cluster) boot(machines int) {
	c.t.Helper()
	c.ns.Accepted(c.object, "apply", "-f", "-")
	c.awaitMachines(machines)
	kubeconfig, err := c.SecretValue(c.t.Context(), c.object.Name()+"-kubeconfig")
	must(c.t, err)
	c.kubeconfig = harness.Kept(c.ns.Name + ".kubeconfig")
	must(c.t, os.WriteFile(c.kubeconfig, []byte(kubeconfig), 0o600))
}

func (c *cluster) machines() (withNode object.List) {
	all, err := c.List(c.t.Context(), "cluster.x-k8s.io/v1beta2", "Machine")
	must(c.t, err)
	for _, machine := range all {
		if machine.Text("metadata.labels[cluster.x-k8s.io/etcd-cluster]") == "" {
			withNode = append(withNode, machine)
		}
	}
	return withNode
}

func (c *cluster) awaitMachines(want int) {
	c.t.Helper()
	c.await("Ready Machines", func() error {
		machines := c.machines()
		var waiting []string
		for _, machine := range machines {
			for _, name := range []string{"Ready", "UpToDate"} {
				if condition := machine.At("status.conditions[" + name + "]"); condition.Text("status") != "True" {
					waiting = append(waiting, fmt.Sprintf("%s is not %s: %s", machine.Name(), name, condition.Text("message")))
					break
				}
			}
		}
		if len(machines) == want && waiting == nil {
			return nil
		}
		return fmt.Errorf("%d of %d exist, %d are not ready: %s", len(machines), want, len(waiting), strings.Join(waiting, "\n"))
	})
}

// await polls check until it returns nil. It gives up if a node fails to boot, or if an error lasts
// too long. Errors differ by what comes before their first colon.
func (c *cluster) await(what string, check func() error) {
	c.t.Helper()
	seen := map[string]bool{}
	for pending := check(); pending != nil; {
		c.t.Logf("%s waiting for %s: %.100q", time.Now().Format(time.TimeOnly), what, pending)
		err := servers.Wait(patience, func(context.Context) error {
			time.Sleep(time.Second)
			for _, node := range c.Nodes() {
				if output := node.Failure(); output != "" {
					c.t.Fatalf("%s did not boot:\n%s", node.Name, output)
				}
			}
			pending = check()
			if reason, _, _ := strings.Cut(fmt.Sprint(pending), ":"); !seen[reason] {
				seen[reason] = true
				return nil
			}
			return pending
		})
		if err != nil {
			c.t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// node returns the oldest running node of a pool, or with "" of the control plane.
func (c *cluster) node(pool string) *site.Node {
	c.t.Helper()
	for _, node := range c.Nodes() {
		for _, machine := range c.machines() {
			if machine.Name() == node.Name && machine.Text("metadata.labels[topology.cluster.x-k8s.io/deployment-name]") == pool {
				return node
			}
		}
	}
	c.t.Fatalf("the pool %q has no node", pool)
	return nil
}

// run runs a script on a node, and ends the test if that fails.
func run(t *testing.T, node *site.Node, script string) string {
	t.Helper()
	output, err := node.Run(script)
	must(t, err)
	return output
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %q, want %q", what, got, want)
	}
}
