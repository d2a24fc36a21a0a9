package capa

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

const (
	placementScript = "/etc/kubernetes/node-feature-discovery/source.d/placementgroup_discovery.sh"
	taints          = "--register-with-taints=class:NoSchedule,dedicated=db:NoSchedule"
	providerConfig  = "--image-credential-provider-config=/etc/kubernetes/image-credential-provider-config.yaml"
)

// decode runs a command and reads its output as JSON.
func decode(t *testing.T, cmd *exec.Cmd, into any) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	must(t, json.Unmarshal(stdout, into))
}

// renderedSpec returns the spec of a pool's config, or the one that a deployment's Machines get.
func renderedSpec(t *testing.T, kind, owner string) json.RawMessage {
	t.Helper()
	var list struct {
		Items []struct {
			Kind string
			Spec json.RawMessage
		}
	}
	decode(t, exec.Command(os.Getenv("TOPOPATCH_BIN"), "render", "-o", "json", "-f", "../../conformance/nodes/testdata/eks.yaml"), &list)
	for _, item := range list.Items {
		switch {
		case owner == "MachinePool" && item.Kind == kind:
			return item.Spec
		case owner == "Machine" && item.Kind == kind+"Template":
			var spec struct {
				Template struct{ Spec json.RawMessage }
			}
			must(t, json.Unmarshal(item.Spec, &spec))
			return spec.Template.Spec
		}
	}
	t.Fatalf("nothing was rendered for the %s of a %s", kind, owner)
	return nil
}

// node is user data as cloud-init reads it.
type node struct {
	Config struct {
		Users, NTP any
		Commands   []string                         `json:"runcmd"`
		Files      []struct{ Path, Content string } `json:"write_files"`
	}
	// Parts holds all but the cloud-config, by content type.
	Parts map[string]string
}

// forBothOwners checks what every EKS node must get, then calls check. Reading the user data fails
// unless it passes `cloud-init schema`.
func forBothOwners(t *testing.T, kind string, check func(*testing.T, node)) {
	for _, owner := range []string{"Machine", "MachinePool"} {
		t.Run(owner, func(t *testing.T) {
			cmd := exec.Command("../../cloud-init/read.sh")
			cmd.Stdin = bytes.NewReader(userData(t, kind, owner, renderedSpec(t, kind, owner)))
			var n node
			decode(t, cmd, &n)

			equal(t, n.Config.Users, `[
				{name: ops, lock_passwd: true, sudo: 'ALL=(ALL) NOPASSWD: ALL', ssh_authorized_keys: ['ssh-ed25519 AAAA key #2']},
				{name: audit, lock_passwd: false, passwd: $6$salt$hash}]`)
			equal(t, n.Config.NTP, `{enabled: true, servers: [time.example.com, '2001:db8::']}`)
			checkFiles(t, n)
			check(t, n)
		})
	}
}

func checkFiles(t *testing.T, n node) {
	t.Helper()
	files := map[string]string{}
	for _, file := range n.Config.Files {
		files[file.Path] = file.Content
	}
	proxy := []string{`"HTTPS_PROXY=http://me:p%%40ss@proxy.example.com:3128"`, "172.20.0.0/16", ",.elb.amazonaws.com"}
	for path, parts := range map[string][]string{
		"/etc/systemd/system/containerd.service.d/http-proxy.conf":   proxy,
		"/etc/systemd/system/kubelet.service.d/http-proxy.conf":      proxy,
		"/etc/containerd/certs.d/_default/hosts.toml":                {`"https://mirror.example.com/v2"`},
		"/etc/containerd/certs.d/mirror.example.com/ca.crt":          {mirrorCA},
		"/etc/kubernetes/static-image-credentials.json":              {logins},
		"/etc/kubernetes/image-credential-provider-config.yaml":      {"mirror.example.com", "ecr-credential-provider"},
		"/etc/eks/image-credential-provider/topopatch-static-logins": {"#!/"},
		"/etc/topopatch/containerd/logins.sh":                        {"#!/"},
		placementScript:                                              {"#!/", "placement/partition-number"},
	} {
		if files[path] == "" {
			t.Errorf("no file %s", path)
		}
		contains(t, files[path], parts...)
	}
}

// checkCommands checks a script that must be valid, and must set the node up.
func checkCommands(t *testing.T, script string) {
	t.Helper()
	if said, err := exec.Command("bash", "-n", "-c", script).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
	contains(t, script, placementScript, "systemctl daemon-reload", "logins.sh mirror 'mirror.example.com'")
}

func TestAnEKSConfigHoldsEverySetting(t *testing.T) {
	forBothOwners(t, "EKSConfig", func(t *testing.T, n node) {
		last := len(n.Config.Commands) - 1
		checkCommands(t, strings.Join(n.Config.Commands[:last], "\n"))
		contains(t, n.Config.Commands[last], "/etc/eks/bootstrap.sh demo --kubelet-extra-args '--", taints, providerConfig,
			"--max-pods=200", "--eviction-hard=memory.available<200Mi,nodefs.available<10%,nodefs.inodesFree<5%")
	})
}

func TestANodeadmConfigHoldsEverySetting(t *testing.T) {
	forBothOwners(t, "NodeadmConfig", func(t *testing.T, n node) {
		checkCommands(t, n.Parts["text/x-shellscript"])
		var nodeConfig struct {
			Spec struct {
				Kubelet struct {
					Config map[string]any
					Flags  []string
				}
			}
		}
		must(t, yaml.Unmarshal([]byte(n.Parts["application/node.eks.aws"]), &nodeConfig))
		kubelet := nodeConfig.Spec.Kubelet
		contains(t, strings.Join(kubelet.Flags, " "), taints, providerConfig)
		equal(t, kubelet.Config["maxPods"], "200")
		equal(t, kubelet.Config["containerLogMaxSize"], "'1048576'")
		equal(t, kubelet.Config["evictionHard"], "{memory.available: 200Mi}")
	})
}

// equal fails the test unless got is the value that want spells in YAML.
func equal(t *testing.T, got any, want string) {
	t.Helper()
	var wanted any
	must(t, yaml.Unmarshal([]byte(want), &wanted))
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
