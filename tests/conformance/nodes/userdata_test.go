package nodes

import (
	"encoding/json"
	"testing"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/ignition"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const sshKeys = `['ssh-ed25519 AAAA key #2', 'command="echo \"a\"" ssh-ed25519 BBBB zoë']`

func TestCloudInitReadsUsersAndTimeServersAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	pool := worker(t)
	for _, n := range []node{controlPlane(t), pool} {
		harness.Equal(t, n.config, "users", `[
			{name: ops, lock_passwd: true, sudo: 'ALL=(ALL) NOPASSWD: ALL', ssh_authorized_keys: `+sshKeys+`},
			{name: audit, lock_passwd: false, passwd: '*'}]`)
		harness.Equal(t, n.config, "ntp", `{enabled: true, servers: [time.example.com, 192.0.2.123, '2001:db8::']}`)
	}
	// The class's own Jinja shows that the pass ran.
	harness.Contains(t, pool.config.Text("write_files[/etc/motd].content"), "This is node.")
}

// Ignition pastes some fields into YAML and others straight into files.
func TestIgnitionReadsUsersAndTimeServersAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	spec := rendered(t, "kubeadm.yaml", "KubeadmConfigTemplate").At("spec.template.spec")
	userData, _, err := ignition.NewNode(&ignition.NodeInput{
		NodeInput: &cloudinit.NodeInput{BaseUserData: providerInput(t, spec)},
		Ignition:  &bootstrapv1.IgnitionSpec{},
	})
	must(t, err)
	var config object.Object
	must(t, json.Unmarshal(userData, &config))
	n := ignite(t, userData)

	harness.Equal(t, config, "passwd.users", `[{name: ops, sshAuthorizedKeys: `+sshKeys+`}, {name: audit, passwordHash: '*'}]`)
	harness.Contains(t, n.readFile(t, "/etc/sudoers.d/ops"), "ops ALL=(ALL) NOPASSWD: ALL\n")
	harness.Contains(t, n.readFile(t, "/etc/ntp.conf"), "server 2001:db8::\n")
}
