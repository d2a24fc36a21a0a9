//go:build boot

package boot

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/harness"
)

const auditLog = "/var/log/kubernetes/audit/kube-apiserver-audit.log"

func TestTheHardenedExampleBoots(t *testing.T) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	c := newCluster(t, "hardened", map[string]string{"SSH_AUTHORIZED_KEY": strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))})
	c.boot(2)
	controlPlane, worker := c.node(""), c.node("md-0")

	c.kubectl("create", "secret", "generic", "sealed", "--from-literal=word=open-sesame")
	c.kubectl("create", "serviceaccount", "for-all-to-see")
	t.Run("the add-ons that made the nodes Ready are reported as ready", func(t *testing.T) {
		c.ns.HasCondition(c.object, "AddonsReady", "Ready")
	})
	t.Run("etcd holds a Secret as ciphertext", func(t *testing.T) {
		stored := func(key string) string {
			return run(t, controlPlane, fmt.Sprintf(`cd /etc/kubernetes/pki/etcd
				curl -sS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key https://127.0.0.1:2379/v3/kv/range \
					--data "{\"key\": \"$(printf /registry/%s | base64)\"}" | grep -oP '"value":"\K[^"]*' | base64 -d`, key))
		}
		harness.Contains(t, stored("serviceaccounts/default/for-all-to-see"), "for-all-to-see")
		if secret := stored("secrets/default/sealed"); !strings.HasPrefix(secret, "k8s:enc:secretbox:v1:") || strings.Contains(secret, "open-sesame") {
			t.Errorf("etcd holds %q", secret)
		}
	})
	t.Run("the audit log has who made the Secret, and no routine traffic", func(t *testing.T) {
		log := run(t, controlPlane, "cat "+auditLog)
		harness.Contains(t, log, `"resource":"secrets","namespace":"default","name":"sealed"`)
		for line := range strings.Lines(log) {
			isRenewal := strings.Contains(line, `"resource":"leases"`) && strings.Contains(line, `"verb":"update"`)
			isProbe := strings.Contains(line, `"requestURI":"/readyz`) || strings.Contains(line, `"requestURI":"/livez`)
			if isRenewal || isProbe || strings.Contains(line, "open-sesame") {
				t.Fatal("the audit log has", line)
			}
		}
	})
	t.Run("a privileged Pod is refused", func(t *testing.T) {
		c.await("a refusal", func() error {
			if _, err := c.tryKubectl("run", "root", "--image="+shell, "--privileged", "--dry-run=server"); !strings.Contains(fmt.Sprint(err), `violates PodSecurity "baseline`) {
				return fmt.Errorf("got: %v", err)
			}
			return nil
		})
	})
	t.Run("the user logs in with the key, and can become root", func(t *testing.T) {
		for _, node := range []*site.Node{controlPlane, worker} {
			hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(run(t, node, "cat /etc/ssh/ssh_host_ed25519_key.pub")))
			must(t, err)
			login, err := ssh.Dial("tcp", node.Address+":22", &ssh.ClientConfig{
				User: "ops", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
				HostKeyCallback: ssh.FixedHostKey(hostKey), HostKeyAlgorithms: []string{hostKey.Type()},
			})
			must(t, err)
			defer login.Close()
			session, err := login.NewSession()
			must(t, err)
			output, err := session.Output("sudo whoami")
			must(t, err)
			expect(t, "sudo whoami", string(output), "root\n")
		}
	})
	t.Run("a Pod has seccomp, a limit on processes and the low ports", func(t *testing.T) {
		output := c.runInPod("probe", shell, worker, "grep Seccomp: /proc/self/status; cat /proc/sys/net/ipv4/ip_unprivileged_port_start")
		expect(t, "what the Pod sees", output, "Seccomp:\t2\n0")
		uid := strings.ReplaceAll(c.kubectl("get", "pod", "probe", "-o=jsonpath={.metadata.uid}"), "-", "_")
		expect(t, "pids.max", run(t, worker, "find /sys/fs/cgroup -path '*"+uid+".slice/pids.max' -exec cat {} +"), "4096")
	})
	t.Run("Services go through nftables", func(t *testing.T) {
		c.expectServices(t, worker)
		harness.Contains(t, run(t, worker, "nft list table ip kube-proxy"), "172.21.0.10")
	})
	t.Run("the worker enforces the reservation that it worked out", func(t *testing.T) {
		harness.Contains(t, run(t, worker, "systemctl show --property Slice --value kubelet containerd"), "runtime.slice\n\nruntime.slice")
		var millicores int
		_, err := fmt.Sscanf(c.kubelet(t, worker).Text("kubeReserved.cpu"), "%dm", &millicores)
		must(t, err)
		// Version 2 of cgroups has a weight instead.
		shares := run(t, worker, "cat /sys/fs/cgroup/cpu/runtime.slice/cpu.shares 2>/dev/null || true")
		if shares != "" {
			expect(t, "cpu.shares", shares, fmt.Sprint(millicores*1024/1000))
		}
	})
	t.Run("the kubelets leave the kernel to sysctl", func(t *testing.T) {
		for _, node := range []*site.Node{controlPlane, worker} {
			harness.Equal(t, c.kubelet(t, node), "protectKernelDefaults", "true")
			expect(t, "kernel.panic", run(t, node, "sysctl --values kernel.panic"), "10")
		}
	})
	t.Run("containerd's metrics stay on the node", func(t *testing.T) {
		harness.Contains(t, run(t, worker, "curl -sS http://127.0.0.1:1338/v1/metrics"), "containerd_")
		if connection, err := net.Dial("tcp", worker.Address+":1338"); err == nil {
			connection.Close()
			t.Error("they can be read from the network")
		}
	})
	t.Run("the time server and the API server's name arrive", func(t *testing.T) {
		harness.Contains(t, run(t, worker, "cat /etc/systemd/timesyncd.conf.d/*"), "NTP=ntp.example.com")
		expect(t, "/readyz", c.kubectl("--tls-server-name=api.example.com", "get", "--raw", "/readyz"), "ok")
	})
}
