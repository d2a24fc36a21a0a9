//go:build boot && slow

package boot

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
)

func TestTheVirtualIPOutlivesTheMachineThatHoldsIt(t *testing.T) {
	c := newCluster(t, "cluster", map[string]string{"CONTROL_PLANE_MACHINE_COUNT": "3"})
	c.boot(4)
	c.expectServices(t, c.node("md-0"))
	c.kubectl("create", "configmap", "kept", "--from-literal=word=still-here")

	holder := func() (found *site.Node) {
		c.await("one holder of the virtual IP", func() error {
			holders := slices.DeleteFunc(c.Nodes(), func(node *site.Node) bool {
				return !strings.Contains(run(t, node, "ip -brief address show eth0"), site.Endpoint+"/")
			})
			if len(holders) != 1 {
				return fmt.Errorf("there are %d", len(holders))
			}
			found = holders[0]
			return nil
		})
		return found
	}
	first := holder()
	c.PowerOff(first)
	t.Logf("the virtual IP moved from %s to %s", first.Name, holder().Name)
	expect(t, "the ConfigMap", c.kubectl("get", "configmap", "kept", "-o=jsonpath={.data.word}"), "still-here")
	// The worker's kubelet has followed, or it would not see this Pod.
	expect(t, "a new Pod's answer", c.runInPod("later", shell, c.node("md-0"), "echo here"), "here")
}

func TestMachinesBootInTheirFailureDomains(t *testing.T) {
	c := newCluster(t, "failure-domains", nil)
	c.boot(5)
	var domains []string
	for _, machine := range c.machines() {
		if pool := machine.Text("metadata.labels[topology.cluster.x-k8s.io/deployment-name]"); pool != "" {
			domains = append(domains, pool+":"+strings.TrimPrefix(machine.Text("spec.failureDomain"), c.object.Name()+"-"))
		} else if machine.Text("spec.failureDomain") == "" {
			t.Error("the control plane is in no failure domain")
		}
	}
	slices.Sort(domains)
	expect(t, "the workers' places", strings.Join(domains, " "), "md-1:fd-1 md-2:fd-2 md-3:fd-3 storage:")
}

func TestAControlPlaneBootsOnYourOwnEtcd(t *testing.T) {
	c := newCluster(t, "external-etcd", nil)
	url := c.StartEtcd()
	certificate, key := c.PrivateCA.Issue()
	c.addSecret("etcd", map[string]string{"tls.crt": string(c.PrivateCA.PEM)})
	c.addSecret("apiserver-etcd-client", map[string]string{"tls.crt": string(certificate), "tls.key": string(key)})
	c.object.Set(clusterConfig+".etcd.external.endpoints", []string{url})
	c.boot(2)
	c.expectEtcdAt(url)
}

func TestAControlPlaneBootsOnManagedEtcd(t *testing.T) {
	must(t, capi.InstallEtcdadm(t.Context(), servers, harness.Server, os.Getenv("CAPI_MANAGERS")))
	// The stand-in for etcdadm cannot join. tests/slow/etcd has the life of several members.
	c := newCluster(t, "managed-etcd", map[string]string{"ETCD_MACHINE_COUNT": "1"})
	c.boot(2)
	c.expectEtcdAt("https://" + c.Nodes()[0].Address + ":2379")
}

func (c *cluster) expectEtcdAt(url string) {
	manifests := run(c.t, c.node(""), "cd /etc/kubernetes/manifests; ls; cat kube-apiserver.yaml")
	harness.Contains(c.t, manifests, "--etcd-servers="+url+"\n")
	if strings.Contains(manifests, "etcd.yaml") {
		c.t.Error("the control plane runs an etcd of its own")
	}
	expect(c.t, "etcd's health", c.kubectl("get", "--raw", "/readyz/etcd"), "ok")
}
