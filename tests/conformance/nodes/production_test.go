package nodes

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/ignition"

	"topopatch/tests/awkward"
	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/issuer"
	"topopatch/tests/conformance/internal/object"
)

func TestFilesAndCommandsArriveByteForByte(t *testing.T) {
	t.Parallel()
	texts, config := awkward.Config(100)
	d := hardened(t, "v1beta2")
	for key, value := range config {
		d.config.Set("controlPlane."+key, value)
	}
	spec := d.render(t)
	spec.PreKubeadmCommands = spec.PreKubeadmCommands[len(spec.PreKubeadmCommands)-len(texts):]
	input := cloudinit.NodeInput{BaseUserData: cloudinit.BaseUserData{AdditionalFiles: spec.Files, PreKubeadmCommands: spec.PreKubeadmCommands}}
	check := func(t *testing.T, file func(path string) string, script string) {
		for i, want := range texts {
			if got := file(fmt.Sprint("/awkward/", i)); got != want {
				t.Errorf("a file holds %q, want %q", got, want)
			}
		}
		if got, want := string(output(t, exec.Command("sh", "-c", script))), strings.Join(texts, ""); got != want {
			t.Errorf("the commands print\n%q, want\n%q", got, want)
		}
	}

	t.Run("cloud-init", func(t *testing.T) {
		input := input
		userData, err := cloudinit.NewNode(&input)
		must(t, err)
		n := boot(t, userData, "")
		check(t, func(path string) string { return n.readFile(t, path) }, strings.Join(n.config.Texts("runcmd")[:len(texts)], "\n"))
	})
	t.Run("Ignition", func(t *testing.T) {
		input := input
		userData, _, err := ignition.NewNode(&ignition.NodeInput{NodeInput: &input, Ignition: &bootstrapv1.IgnitionSpec{}})
		must(t, err)
		n := ignite(t, userData)
		file := func(path string) string { return n.readFile(t, path) }
		script, _, _ := strings.Cut(file("/etc/kubeadm.sh"), "kubeadm join")
		check(t, file, script)
	})
}

// The flags of the oldest version still work on this API server, and must name users as the file does.
func TestATokenLogsInWithEveryFormOfOIDC(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1.29.9", "v1.33.5", "v1.34.3"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			provider := issuer.New(t)
			server := httptest.NewTLSServer(provider)
			defer server.Close()
			provider.URL = server.URL
			d := hardened(t, "v1beta2")
			d.cluster.Set("spec.topology.version", version)
			d.cluster.Delete("spec.topology.workers")
			d.config.Set("controlPlane.nutanix.machineDetails.image.name", "golden")
			d.config.Delete("kubeProxy")
			d.config.Delete("addons.cni")
			oidc := object.Object{
				"issuerURL": server.URL, "clientID": "kubernetes", "groupsClaim": "groups", "requiredClaims": object.Object{"team": "a: #b"},
				"certificateAuthority": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
			}
			group, hasFlags := "ops", version == "v1.29.9"
			if hasFlags {
				oidc["groupsPrefix"], group = "oidc:", "oidc:ops"
			}
			d.config.Set("controlPlane.oidc", oidc)

			processes := newGroup(t)
			etcdURL, err := apiserver.StartEtcd(processes, asset("etcd"))
			must(t, err)
			api, err := apiserver.StartOn(processes, os.Getenv("KUBEBUILDER_ASSETS"), etcdURL, d.first(t).apiServerFlags(t, "oidc-", "authentication-config")...)
			must(t, err)
			whoIs := func(claims map[string]any) string {
				review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: provider.Token(claims)}}
				must(t, api.Client.Create(t.Context(), review))
				return strings.Join(append([]string{review.Status.User.Username}, review.Status.User.Groups...), " ")
			}
			must(t, processes.Wait(time.Minute, func(context.Context) error {
				if got := whoIs(map[string]any{"team": "a: #b", "groups": []string{"ops"}}); got != server.URL+"#ann "+group+" system:authenticated" {
					return fmt.Errorf("the token is of %q", got)
				}
				return nil
			}))
			if got := whoIs(map[string]any{"team": "a: #b"}); got == "" {
				t.Error("a token without groups is refused")
			}
			if got := whoIs(map[string]any{"team": "other"}) + whoIs(map[string]any{"team": "a: #b", "aud": "other"}); got != "" {
				t.Error("a token for another team or client is of", got)
			}
			if got := whoIs(map[string]any{"team": "a: #b", "groups": []string{"system:masters"}}); strings.Contains(got, " system:masters") {
				t.Error("a token is of", got)
			}
		})
	}
}

var removedFlags = regexp.MustCompile(`\(\s*([A-Z_]+),\s*(\d+),\s*&\[([^]]*)\]`)

func TestTheProgramsLackTheFlagsThatAreListedAsRemoved(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile(harness.Root() + "/src/engine/generators/flags.rs")
	must(t, err)
	rows := removedFlags.FindAllStringSubmatch(string(source), -1)
	if len(rows) < 10 {
		t.Fatalf("found only %d rows", len(rows))
	}
	programs := map[string]string{"API_SERVER": "kube-apiserver", "CONTROLLER_MANAGER": "kube-controller-manager", "SCHEDULER": "kube-scheduler", "KUBELET": "kubelet"}
	for _, row := range rows {
		for _, flag := range strings.FieldsFunc(row[3], func(c rune) bool { return strings.ContainsRune("\", \n", c) }) {
			said, _ := exec.Command(asset(programs[row[1]]), "--"+flag+"=a", "--help").CombinedOutput()
			if isGone := bytes.Contains(said, []byte("unknown flag: --"+flag)); isGone != (row[2] <= "34") {
				t.Errorf("%s 1.34 lacks %s: %t, and it is listed as removed in 1.%s", programs[row[1]], flag, isGone, row[2])
			}
		}
	}
}
