// Package containerd runs the scripts and files that `topopatch render` prints against a real
// containerd, the one in the folder that CONTAINERD_BIN names. It needs no management cluster.
//
// Each test has a temporary folder for /, and every registry is on loopback.
package containerd

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	configFile = "/etc/containerd/config.toml"
	fragments  = "/etc/topopatch/containerd/patches/"
	certs      = "/etc/containerd/certs.d"
)

// secrets has the stringData of each Secret, by name.
type secrets map[string]map[string]string

// node is a machine on which cloud-init has written the files, and run nothing yet.
type node struct {
	t    *testing.T
	root string
	// spec is that of the bootstrap template.
	spec object.Object

	mu sync.Mutex
	// calls has the arguments of each call to systemctl.
	calls []string
	// systemd answers such a call.
	systemd func(arguments string) (string, error)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tool(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("CONTAINERD_BIN") == "" {
		t.Fatal("CONTAINERD_BIN is not set: use tests/conformance/run")
	}
	return filepath.Join(os.Getenv("CONTAINERD_BIN"), name)
}

// newNode renders a Cluster of a class in testdata, given its clusterConfig in YAML. The class names
// version 1 of the handlers, unless its name ends in another, as kubeadm-v2 does.
func newNode(t *testing.T, class, clusterConfig string, given secrets) *node {
	t.Helper()
	class, version, _ := strings.Cut(class, "-")
	classes := string(harness.ReadFile(t, "tests/conformance/containerd/testdata/class.yaml"))
	classes = strings.ReplaceAll(classes, "v1.topopatch", cmp.Or(version, "v1")+".topopatch")
	copies := secrets{}
	input := fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: demo}
spec:
  clusterNetwork: {services: {cidrBlocks: [172.20.0.0/16]}}
  topology:
    classRef: {name: %s}
    version: v1.34.3
    workers: {machineDeployments: [{name: md-0, class: worker}]}
    variables: [{name: clusterConfig, value: %s}]
`, class, strings.ReplaceAll(clusterConfig, "\n", " "))
	for name, values := range given {
		data, err := json.Marshal(values)
		must(t, err)
		input += fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: %s}\n", name, data)
		copies[name], copies[fmt.Sprintf("demo-registry-ca-%.5x", sha256.Sum256([]byte(name)))] = values, values
	}
	objects := harness.Render(t, input+"---\n"+classes)

	// A socket's path has room for 108 bytes, which t.TempDir can use up.
	root, err := os.MkdirTemp("", "node-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	kind := map[string]string{"kubeadm": "KubeadmConfigTemplate", "nodeadm": "NodeadmConfigTemplate"}[class]
	n := &node{t: t, root: root, spec: harness.One(t, objects, kind).At("spec.template.spec")}
	for _, file := range n.spec.Items("files") {
		path, content := file.Text("path"), file.Text("content")
		if name, key := file.Text("contentFrom.secret.name"), file.Text("contentFrom.secret.key"); copies[name] != nil {
			content = copies[name][key]
		} else if name != "" {
			content = withLogin(t, objects.OfKind("Secret")[0].Text("stringData["+key+" (redacted)]"))
		}
		if strings.HasSuffix(path, ".toml") {
			content = strings.ReplaceAll(content, certs, root+certs)
		}
		n.write(path, content)
	}
	n.fakeSystemd()
	return n
}

// withLogin puts the login that every test uses back into a redacted Secret.
func withLogin(t *testing.T, redacted string) string {
	quoted, err := json.Marshal(password)
	must(t, err)
	return strings.NewReplacer(
		`"username": "REDACTED"`, `"username": "`+username+`"`,
		`"password": "REDACTED"`, `"password": `+strings.ReplaceAll(string(quoted), "{", `\u007b`),
	).Replace(redacted)
}

func (n *node) write(path, content string) {
	n.t.Helper()
	must(n.t, os.MkdirAll(filepath.Dir(n.root+path), 0o755))
	must(n.t, os.WriteFile(n.root+path, []byte(content), 0o755))
}

func (n *node) read(path string) string {
	n.t.Helper()
	content, err := os.ReadFile(n.root + path)
	must(n.t, err)
	return string(content)
}

// stub puts a script in front of a command.
func (n *node) stub(command, script string) {
	n.write("/stubs/"+command, "#!/bin/bash\n"+script+"\n")
}

// fakeSystemd has systemctl ask this process, so that containerd can be a child of the test.
func (n *node) fakeSystemd() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	n.systemd = func(string) (string, error) { return "", nil }
	n.stub("sleep", "")
	n.stub("systemctl", fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%d
echo "$*" >&3
read -r code <&3
cat <&3
exit "$code"`, listener.Addr().(*net.TCPAddr).Port))
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			line, _ := bufio.NewReader(connection).ReadString('\n')
			n.mu.Lock()
			n.calls = append(n.calls, strings.TrimSpace(line))
			if output, err := n.systemd(strings.TrimSpace(line)); err != nil {
				fmt.Fprintf(connection, "1\n%v\n", err)
			} else {
				fmt.Fprintf(connection, "0\n%s\n", output)
			}
			n.mu.Unlock()
			connection.Close()
		}
	}()
}

func (n *node) systemctlCalls() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return append([]string(nil), n.calls...)
}

func (n *node) socket() string { return n.root + "/run/containerd.sock" }

// boot runs the commands as cloud-init does: in one shell that carries on after a failure.
func (n *node) boot() (output string, joined bool) {
	n.t.Helper()
	var script strings.Builder
	for _, list := range []string{"preKubeadmCommands", "preNodeadmCommands"} {
		commands, _ := n.spec[list].([]any)
		for _, command := range commands {
			fmt.Fprintln(&script, strings.Replace(command.(string), " /etc/topopatch/", " "+n.root+"/etc/topopatch/", 1))
		}
	}
	cmd := exec.Command("/bin/sh", "-c", script.String()+"echo joining")
	cmd.Env = []string{
		"PATH=" + n.root + "/stubs:" + filepath.Dir(tool(n.t, "ctr")) + ":/usr/bin:/bin",
		"TOPOPATCH_ROOT=" + n.root,
		"CONTAINERD_ADDRESS=" + n.socket(),
	}
	combined, err := cmd.CombinedOutput()
	joined = strings.HasSuffix(string(combined), "joining\n")
	if joined != (err == nil) {
		n.t.Fatalf("joined is %t, and the shell's error is %v:\n%s", joined, err, combined)
	}
	return string(combined), joined
}

func (n *node) mustJoin() {
	n.t.Helper()
	if output, joined := n.boot(); !joined {
		n.t.Fatalf("the node did not join:\n%s", output)
	}
}

func (n *node) mustStop(reason string) string {
	n.t.Helper()
	output, joined := n.boot()
	if joined {
		n.t.Fatalf("the node joined:\n%s", output)
	}
	harness.Contains(n.t, output, reason, "so this node will not join")
	return output
}
