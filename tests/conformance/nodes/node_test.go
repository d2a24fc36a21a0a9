// Package nodes gives what `topopatch render` prints to the programs that read it on a node:
// cloud-init, systemd, kubeadm and the kubelet. It needs no management cluster.
package nodes

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// output runs a command that must succeed, and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// rendered returns the only object of a kind that a file in testdata renders to.
func rendered(t *testing.T, file, kind string) object.Object {
	t.Helper()
	stream := output(t, harness.Topopatch("render", "-f", "tests/conformance/nodes/testdata/"+file))
	return harness.One(t, harness.Parse(t, string(stream)), kind)
}

// providerInput is what the kubeadm bootstrap provider hands its renderers for a KubeadmConfigSpec.
func providerInput(t *testing.T, spec object.Object) cloudinit.BaseUserData {
	t.Helper()
	raw, err := json.Marshal(spec)
	must(t, err)
	var typed bootstrapv1.KubeadmConfigSpec
	must(t, yaml.UnmarshalStrict(raw, &typed))
	return cloudinit.BaseUserData{
		AdditionalFiles:     typed.Files,
		NTP:                 &typed.NTP,
		PreKubeadmCommands:  typed.PreKubeadmCommands,
		PostKubeadmCommands: typed.PostKubeadmCommands,
		Users:               typed.Users,
	}
}

// node is a machine on which cloud-init has written its files, and run nothing yet.
type node struct {
	// config is the cloud-config as cloud-init read it.
	config object.Object
	// root is a temporary folder that stands for /.
	root string
	// patches is the directory that kubeadm is told to read, below root.
	patches string
}

func controlPlane(t *testing.T) node {
	t.Helper()
	spec := rendered(t, "kubeadm.yaml", "KubeadmControlPlane").At("spec.kubeadmConfigSpec")
	userData, err := cloudinit.NewInitControlPlane(&cloudinit.ControlPlaneInput{BaseUserData: providerInput(t, spec)})
	must(t, err)
	return boot(t, userData, spec.Text("initConfiguration.patches.directory"))
}

// worker belongs to a MachinePool, and has automatic reservations.
func worker(t *testing.T) node {
	t.Helper()
	spec := rendered(t, "kubeadm.yaml", "KubeadmConfig").At("spec")
	userData, err := cloudinit.NewNode(&cloudinit.NodeInput{BaseUserData: providerInput(t, spec)})
	must(t, err)
	return boot(t, userData, spec.Text("joinConfiguration.patches.directory"))
}

// boot fails unless the user data passes `cloud-init schema` after the Jinja pass.
func boot(t *testing.T, userData []byte, patches string) node {
	t.Helper()
	cmd := exec.Command(filepath.Join(harness.Root(), "tests/cloud-init/read.sh"))
	cmd.Stdin = bytes.NewReader(userData)
	var read object.Object
	must(t, json.Unmarshal(output(t, cmd), &read))

	root := t.TempDir()
	for _, file := range read.Items("config.write_files") {
		write(t, filepath.Join(root, file.Text("path")), file.Text("content"))
	}
	return node{config: read.At("config"), root: root, patches: filepath.Join(root, patches)}
}
