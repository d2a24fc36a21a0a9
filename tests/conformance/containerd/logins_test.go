package containerd

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"topopatch/tests/conformance/internal/harness"
)

// The words differ between versions of containerd.
var isDenied = regexp.MustCompile("401 Unauthorized|not found")

// newMirroredNode has a mirror with the image cached, and an origin without it that asks for a login.
func newMirroredNode(t *testing.T, class string) (n *node, origin *registry) {
	t.Helper()
	mirror, origin := newRegistry(t, true, "cache/cached", "cache/providers"), newRegistry(t, true)
	config := fmt.Sprintf(`{globalImageRegistryMirror: %s, imageRegistries: [%s], credentialProviderImage: "%s/providers:v1"}`,
		mirror.entry("/cache", "mirror"), origin.entry("", "origin"), origin.host)
	n = newNode(t, class, config, secrets{"mirror": {"ca.crt": mirror.ca, "username": username, "password": password}, "origin": {"ca.crt": origin.ca}})
	n.runContainerd()
	n.mustJoin()
	return n, origin
}

// This is why version 2 of the handlers gives the kubelet no login for a mirror.
func TestContainerdOffersTheKubeletsLoginToEveryHost(t *testing.T) {
	t.Parallel()
	n, origin := newMirroredNode(t, "kubeadm")
	if n.pull(origin.host+"/cached:v1") == nil {
		t.Error("a pull without the kubelet logged in to the mirror")
	}
	if err := n.pullAs(origin.host+"/absent:v1", &cri.AuthConfig{Username: username, Password: password}); !origin.hasHeardPassword.Load() {
		t.Errorf("the origin was not sent the mirror's password, and the error is %v", err)
	}
}

func TestAMirrorsLoginGoesToTheMirrorAlone(t *testing.T) {
	t.Parallel()
	n, origin := newMirroredNode(t, "kubeadm-v2")
	must(t, n.pull(origin.host+"/cached:v1"))
	must(t, n.pullAs(origin.host+"/cached:v1", &cri.AuthConfig{Username: "of", Password: "a Pod"}))
	if err := n.pull(origin.host + "/absent:v1"); !isDenied.MatchString(fmt.Sprint(err)) || origin.hasHeardPassword.Load() {
		t.Errorf("the error is %v, and whether the origin has the password is %t", err, origin.hasHeardPassword.Load())
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
	if strings.Contains(n.read("/containerd.log"), encoded) {
		t.Error("containerd has logged the login")
	}
	folder, err := os.Stat(n.root + "/etc/containerd")
	if must(t, err); folder.Mode().Perm() != 0o700 {
		t.Errorf("/etc/containerd has the mode %o", folder.Mode().Perm())
	}
}

func TestAnEKSNodeLogsInToItsMirrorWithTheHeader(t *testing.T) {
	t.Parallel()
	n, origin := newMirroredNode(t, "nodeadm-v2")
	_, err := n.systemd("start containerd")
	must(t, err)
	pull := exec.Command(tool(t, "ctr"), "--address", n.socket(), "content", "fetch", "--hosts-dir", n.root+certs, origin.host+"/cached:v1")
	if output, err := pull.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestKubeadmsImagesArePulledWithTheirRegistrysLogin(t *testing.T) {
	t.Parallel()
	system, team := newRegistry(t, true, "k8s/pause"), newRegistry(t, true, "team/app")
	config := fmt.Sprintf(`{kubernetesImageRepository: "%s/k8s", imageRegistries: [%s, %s]}`, system.host, system.entry("/k8s", "system"), team.entry("/team", "team"))
	login := func(r *registry) map[string]string {
		return map[string]string{"ca.crt": r.ca, "username": username, "password": password}
	}
	n := newNode(t, "kubeadm-v2", config, secrets{"system": login(system), "team": login(team)})
	n.runContainerd()
	n.mustJoin()
	must(t, n.pull(system.host+"/k8s/pause:v1"))
	if n.pull(team.host+"/team/app:v1") == nil {
		t.Error("a login that is limited to a path was given to its whole host")
	}
}

func TestAMirrorsHeaderFollowsTheTokenOfTheMachinesIdentity(t *testing.T) {
	t.Parallel()
	const provider = "/etc/kubernetes/image-credential-provider/gcr-credential-provider"
	n := newNode(t, "kubeadm-v2", `{globalImageRegistryMirror: {url: "https://europe-docker.pkg.dev/project/cache"}}`, nil)
	_, command, _ := strings.Cut(n.read("/etc/systemd/system/topopatch-mirror-login.service"), "ExecStart=")
	renew := func(script string) ([]byte, error) {
		n.write(provider, "#!/bin/sh\n"+script)
		cmd := exec.Command("/bin/sh", "-c", strings.ReplaceAll(command, " /etc/", " "+n.root+"/etc/"))
		cmd.Env = append(cmd.Environ(), "TOPOPATCH_ROOT="+n.root)
		return cmd.CombinedOutput()
	}
	expectHeader := func(token string) {
		t.Helper()
		harness.Contains(t, n.read(certs+"/_default/hosts.toml"), `authorization = "Basic `+base64.StdEncoding.EncodeToString([]byte("_token:"+token))+`"`)
	}
	for _, token := range []string{"first", "second"} {
		output, err := renew(`grep -q '"image": "europe-docker.pkg.dev/project/cache/' && echo '{"auth":{"*.pkg.dev":{"username":"_token","password":"` + token + `"}}}'`)
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		expectHeader(token)
	}
	if _, err := renew("exit 1"); err == nil {
		t.Error("a provider's failure went unnoticed")
	}
	expectHeader("second")
}
