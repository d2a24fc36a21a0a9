package nodes

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/ignition"
	kubeadmtypes "sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types"

	"topopatch/tests/conformance/internal/object"
)

// ignite returns a node on which Ignition has written its files. Each line of its kubeadm script
// counts as a command.
func ignite(t *testing.T, userData []byte) node {
	t.Helper()
	var config object.Object
	must(t, json.Unmarshal(userData, &config))
	n := node{root: t.TempDir()}
	for _, file := range config.Items("storage.files") {
		content, err := url.PathUnescape(strings.TrimPrefix(file.Text("contents.source"), "data:,"))
		must(t, err)
		write(t, filepath.Join(n.root, file.Text("path")), content)
	}
	var commands []any
	for line := range strings.Lines(n.readFile(t, "/etc/kubeadm.sh")) {
		commands = append(commands, line)
	}
	n.config = object.Object{"runcmd": commands}
	return n
}

func TestKubeVIPRecognisesTheFirstNodeUnderIgnition(t *testing.T) {
	t.Parallel()
	d := hardened(t, "v1beta2")
	d.template.Set("format", "ignition")
	spec := d.render(t)
	base := controlPlaneInput(t, &spec)
	initText, err := kubeadmtypes.MarshalInitConfigurationForVersion(&spec.InitConfiguration, d.dialect)
	must(t, err)
	joinText, err := kubeadmtypes.MarshalJoinConfigurationForVersion(&spec.JoinConfiguration, d.dialect)
	must(t, err)
	first, _, err := ignition.NewInitControlPlane(&ignition.ControlPlaneInput{
		ControlPlaneInput: &cloudinit.ControlPlaneInput{BaseUserData: base, InitConfiguration: initText},
	})
	must(t, err)
	joining, _, err := ignition.NewJoinControlPlane(&ignition.ControlPlaneJoinInput{
		ControlPlaneJoinInput: &cloudinit.ControlPlaneJoinInput{BaseUserData: base, JoinConfiguration: joinText},
	})
	must(t, err)

	for duringKubeadm, userData := range map[string][]byte{"super-admin.conf": first, "admin.conf": joining} {
		n := ignite(t, userData)
		n.runTwice(t, kubeVIPBefore, kubeVIP, "/etc/hosts")
		n.expectKubeVIPGets(t, duringKubeadm)

		if !strings.Contains(n.readFile(t, "/etc/kubeadm.sh"), "mv /etc/kubeadm.yml /tmp/\n") {
			t.Fatal("the bootstrap provider no longer moves kubeadm's configuration to /tmp")
		}
		write(t, filepath.Join(n.root, "/tmp/kubeadm.yml"), n.readFile(t, "/etc/kubeadm.yml"))
		must(t, os.Remove(filepath.Join(n.root, "/etc/kubeadm.yml")))
		n.runTwice(t, kubeVIPAfter, kubeVIP, "/etc/hosts")
		n.expectKubeVIPGets(t, "admin.conf")
	}
}
