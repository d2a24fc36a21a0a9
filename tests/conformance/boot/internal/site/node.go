package site

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/process"
)

// Node is a machine that has been started. It has the name of its Machine.
type Node struct {
	Name, Address, ProviderID string

	number  int
	folder  string
	process *process.Process
	pid     int
}

// Each node's Pods get a part of the examples' range, which stands in for a CNI's own routing.
func (n *Node) podRange() string { return fmt.Sprintf("172.20.%d.0/24", n.number) }

func (n *Node) link() string { return fmt.Sprint("node", n.number) }

// Node returns the running node with a name, or nil.
func (s *Site) Node(name string) *Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nodes[name]
}

// Nodes returns the running nodes, oldest first.
func (s *Site) Nodes() []*Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.nodes), func(a, b *Node) int { return a.number - b.number })
}

// boot connects a node to the subnet, and starts its systemd.
func (s *Site) boot(name, userData string) (*Node, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	number := firstNode + s.started
	s.started++
	n := &Node{Name: name, Address: fmt.Sprint(subnet, number), ProviderID: fmt.Sprint("nutanix://", uuid.NewUUID()), number: number, folder: s.group.Path(name)}
	err := errors.Join(
		n.writeFiles(s.publicCA, userData),
		ip("netns add %s", name),
		ip("link add %s up master %s type veth peer name eth0 netns %s", n.link(), bridge, name),
		ip("-n %s link set lo up", name),
		ip("-n %s link set eth0 up", name),
		ip("-n %s address add %s/24 dev eth0", name, n.Address),
		ip("-n %s route add default via %s", name, Gateway),
		ip("route replace %s via %s", n.podRange(), n.Address),
	)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(harness.Root(), "tests/boot/node.sh"), name, n.folder)
	if n.process, err = s.group.Start(name, cmd); err != nil {
		return nil, err
	}
	n.pid = cmd.Process.Pid
	s.nodes[name] = n
	return n, nil
}

// writeFiles gives a node its user data, and what the site's DHCP and DNS would.
func (n *Node) writeFiles(trusted *Authority, userData string) (err error) {
	names := strings.Join(append([]string{prismHost, Mirror, Private}, publicRegistries...), " ")
	for path, content := range map[string]string{
		"var/lib/cloud/seed/nocloud/user-data": userData,
		"var/lib/cloud/seed/nocloud/meta-data": fmt.Sprintf("instance-id: %s\nhostname: %[1]s\n", n.Name),
		"etc/hostname":                         "baked-into-the-image\n",
		"etc/hosts":                            fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", Gateway, names),
		"etc/resolv.conf":                      fmt.Sprintf("nameserver %s\n", Gateway),
		"etc/ssl/certs/ca-certificates.crt":    string(trusted.PEM),
		// So that it is still trusted after update-ca-certificates.
		"usr/local/share/ca-certificates/public.crt": string(trusted.PEM),
	} {
		path = filepath.Join(n.folder, "files", path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}

// PowerOff kills a node and tells nobody.
func (s *Site) PowerOff(n *Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[n.Name] == nil {
		return
	}
	delete(s.nodes, n.Name)
	n.process.Stop()
	if err := errors.Join(ip("link delete %s", n.link()), ip("netns delete %s", n.Name)); err != nil {
		s.t.Error(err)
	}
}

// Run runs a script as root on the node, and returns its output.
func (n *Node) Run(script string) (string, error) {
	init, err := command("pgrep", "--parent", fmt.Sprint(n.pid))
	if err != nil {
		return "", err
	}
	return command("nsenter", "--all", "--target", init,
		"/usr/bin/env", "--ignore-environment", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "bash", "-euo", "pipefail", "-c", script)
}

// Failure returns the end of cloud-init's output, if that has finished without making the node a member.
func (n *Node) Failure() string {
	// cloud-init reports success whatever kubeadm did.
	output, _ := n.Run(`[[ -e /run/cloud-init/result.json && ! -e /run/cluster-api/bootstrap-success.complete ]] &&
		grep -v '^[|+]' /var/log/cloud-init-output.log | tail -n 25`)
	if _, err := n.Run("true"); err != nil {
		return ""
	}
	return output
}

func (n *Node) keepLogs() {
	// Any of them may be missing.
	logs, _ := n.Run("cat /var/log/cloud-init-output.log; journalctl --no-pager; tail -n 40 /var/log/pods/*/*/*.log")
	_ = os.WriteFile(filepath.Join(n.folder, "logs.txt"), []byte(logs), 0o600)
}
