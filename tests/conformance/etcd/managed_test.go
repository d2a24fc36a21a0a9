//go:build slow

package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/etcd/internal/stage"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestManagedEtcdIsCreatedResizedAndDeleted(t *testing.T) {
	t.Parallel()
	s := stage.New(t, stage.ManagedExample)
	stage.Guard(s.Cluster)
	s.Cluster.Set(stage.ClusterConfig+".ntp.servers", []string{"time.example.com", "2001:db8::"})
	s.Cluster.Set(stage.ClusterConfig+".proxy.https", "http://proxy.example.com:3128")
	s.Cluster.Set(stage.ClusterConfig+".users", object.List{
		{"name": "ops", "sudo": "ALL=(ALL) NOPASSWD: ALL", "sshAuthorizedKeys": []string{"ssh-ed25519 AAAA key #2"}},
	})
	now := s.Create()
	expectRenderedAsMade(t, s, now)
	expectSettingsArrive(t, s, now.Machines().Etcd()[0])
	expectAnnotationReturns(t, s, now)

	stacked := s.Cluster.Clone()
	stacked.Delete(stage.ClusterConfig + ".etcd")
	harness.Contains(t, fmt.Sprint(s.TryApply(stacked)), "cannot switch from managed to stacked etcd")

	s.Resize()
	s.DeleteCluster()
}

func expectRenderedAsMade(t *testing.T, s *stage.Stage, now stage.View) {
	t.Helper()
	// Only the controller learns the members' addresses.
	const endpoints = "metadata.annotations[topopatch.io/etcd-endpoints]"
	cluster := s.Cluster.Clone()
	cluster.Set(endpoints, now.One("Cluster").Text(endpoints))
	s.ExpectRendered(harness.Load(t, stage.Class, nil), cluster)

	manifest, err := json.Marshal(s.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	cmd := harness.Topopatch("render", "-f", "-", "-f", stage.Class)
	cmd.Stdin = bytes.NewReader(manifest)
	rendered := harness.One(t, harness.Parse(t, output(t, cmd)), "EtcdadmCluster")
	rendered.Set("spec.infrastructureTemplate.namespace", s.Name)
	if diff := cmp.Diff(rendered.At("spec"), now.One("EtcdadmCluster").At("spec")); diff != "" {
		t.Errorf("the EtcdadmCluster (-rendered +made):\n%s", diff)
	}
}

// The bootstrap provider pastes its fields into YAML, so only cloud-init can say what they became.
func expectSettingsArrive(t *testing.T, s *stage.Stage, member object.Object) {
	t.Helper()
	boot := s.Machines.Booted(member.Name())
	cmd := exec.Command(filepath.Join(harness.Root(), "tests/cloud-init/read.sh"))
	cmd.Stdin = strings.NewReader(boot.UserData)
	config := harness.Parse(t, output(t, cmd))[0].At("config")

	harness.Equal(t, config, "ntp", `{enabled: true, servers: [time.example.com, "2001:db8::"]}`)
	harness.Equal(t, config, "users", `[{name: ops, lock_passwd: true, sudo: "ALL=(ALL) NOPASSWD: ALL", ssh_authorized_keys: ["ssh-ed25519 AAAA key #2"]}]`)
	harness.Contains(t, strings.Join(config.Texts("runcmd"), "\n"),
		`set-hostname "node"`, "http://proxy.example.com:3128", "--release-url "+s.Cluster.Text(stage.Managed+".releaseURL"))
}

// `kubectl replace` and some GitOps tools drop an annotation that is not in their manifest.
func expectAnnotationReturns(t *testing.T, s *stage.Stage, now stage.View) {
	t.Helper()
	const annotation = "topopatch.io/etcd-endpoints"
	if said, ok := s.Kubectl(nil, "annotate", "clusters.cluster.x-k8s.io", s.Cluster.Name(), annotation+"-"); !ok {
		t.Fatal(said)
	}
	want := strings.Join(stage.Endpoints(now.One("KubeadmControlPlane")), ",")
	s.Await("the annotation", func(context.Context, stage.View) error {
		// The history may not have the removal yet.
		if got := s.Get(s.Cluster).Text("metadata.annotations[" + annotation + "]"); got != want {
			return fmt.Errorf("the annotation is %q, want %q", got, want)
		}
		return nil
	})
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}

func TestManagedEtcdScalesReplacesAMemberAndChangesVersion(t *testing.T) {
	t.Parallel()
	s := stage.New(t, stage.ManagedExample)
	scale := func(replicas int) stage.View {
		t.Helper()
		s.Cluster.Set(stage.Managed+".replicas", replicas)
		s.ApplyCluster()
		return s.Settled()
	}
	first := scale(1).Machines().Etcd()[0]
	expectKept := s.WriteKey()

	scale(3)
	expectKept()
	s.ExpectCreated(3, 2, 1)

	// The member that the others joined is the one whose loss could mislead a new one.
	s.Break(first)
	s.Settled()
	expectKept()
	s.ExpectCreated(4, 3, 1)

	// The etcdadm controller would remove the two at once.
	scale(1)
	expectKept()
	s.ExpectCreated(4, 4, 1)

	s.Cluster.Set(stage.Managed+".version", "3.6.4")
	s.ApplyCluster()
	s.Settled()
	expectKept()
	s.ExpectCreated(5, 5, 1)
}

func TestManagedEtcdIsReplacedBeforeItsCertificatesExpire(t *testing.T) {
	t.Parallel()
	s := stage.New(t, stage.ManagedExample)
	stage.Guard(s.Cluster)
	s.Cluster.Set(stage.Managed+".replicas", 1)
	s.ApplyCluster()
	first := s.Settled().Machines().Etcd()[0]
	expectKept := s.WriteKey()

	shortened := s.ShortenClientCertificate(29 * 24 * time.Hour)
	s.Await("the renewal", func(_ context.Context, now stage.View) error {
		if now.State[first.ID()] != nil {
			return fmt.Errorf("%s is yet to be replaced", first.ID())
		}
		return nil
	})
	now := s.Settled()
	expectKept()
	s.ExpectCreated(2, 2, 1)

	// A control plane that rolled out before the certificate was reissued would keep the old one.
	renewed := s.ClientCertificate()
	if renewed == shortened {
		t.Error("the client certificate was not reissued")
	}
	userData := s.Machines.Booted(now.Machines().ControlPlane()[0].Name()).UserData
	harness.Contains(t, strings.ReplaceAll(userData, " ", ""), strings.ReplaceAll(renewed, " ", ""))
}
