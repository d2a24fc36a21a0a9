package preflight

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
	"topopatch/tests/conformance/preflight/scenario"
)

// The tenant may write Clusters, but may not read Secrets.
const surroundings = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenant}
rules: [{apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: tenant}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixFailureDomain
metadata: {name: misspelt}
spec: {prismElementCluster: {type: name, name: west}, subnets: [{type: name, name: ndoes}]}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A real API server calls the webhook as the chart configures it, and topopatch has the chart's rights.
func TestTheChartsWebhookAndASecretInTheManagementCluster(t *testing.T) {
	s, ctx := scenario.New(t), t.Context()
	central := s.Start(t)
	group := &process.Group{Dir: t.TempDir()}
	t.Cleanup(group.Stop)
	server, err := apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS"))
	check(t, err)
	check(t, capi.InstallCRDs(ctx, group, server, "sigs.k8s.io/cluster-api", "github.com/nutanix-cloud-native/cluster-api-provider-nutanix"))
	topopatch, err := harness.Install(ctx, group, server, "--set=preflight.hosts={"+central.Address()+"}")
	check(t, err)
	_, err = topopatch.Start("topopatch", "--preflight-host="+central.Address(), "--preflight-loopback")
	check(t, err)

	run := func(input object.List, program string, args ...string) (string, bool) {
		var stdin bytes.Buffer
		for _, o := range input {
			document, err := yaml.Marshal(o)
			check(t, err)
			stdin.WriteString("---\n" + string(document))
		}
		cmd := exec.CommandContext(ctx, os.Getenv(program), append(args, "--kubeconfig", server.Kubeconfig, "-f", "-")...)
		cmd.Stdin, cmd.Env = &stdin, []string{"HOME=" + group.Dir}
		output, err := cmd.CombinedOutput()
		return string(output), err == nil
	}
	apply := func(isAdmitted bool, want string, flags ...string) {
		t.Helper()
		output, ok := run(object.List{s.Cluster}, "KUBECTL", append([]string{"apply"}, flags...)...)
		if ok != isAdmitted || !strings.Contains(output, want) {
			t.Fatalf("want admitted: %v, with %q:\n%s", isAdmitted, want, output)
		}
	}
	without := func(kind string) object.List {
		return slices.DeleteFunc(slices.Clone(s.Objects), func(o object.Object) bool { return o.Kind() == kind })
	}
	webhooks := topopatch.Webhooks("https://"+topopatch.Address, server.Certificate.CABundle)
	if output, ok := run(slices.Concat(without("Cluster"), harness.Parse(t, surroundings), webhooks), "KUBECTL", "apply"); !ok {
		t.Fatal(output)
	}

	t.Log("a subnet that a failure domain misspells is refused, once the API server knows the webhook")
	s.Pool.Set("failureDomain", "misspelt")
	check(t, group.Wait(time.Minute, func(context.Context) error {
		if _, ok := run(object.List{s.Cluster}, "KUBECTL", "apply", "--dry-run=server"); ok {
			return os.ErrNotExist
		}
		return nil
	}))
	apply(false, `[prism-subnet]`)

	t.Log("the command reads the same Secret and failure domain, but sends the login only to an allowed host")
	asked := len(central.Requests())
	output, _ := run(without("Secret"), "TOPOPATCH_BIN", "preflight", "--from-cluster")
	harness.Contains(t, output, "error[prism-unreachable]", "--allow-host")

	t.Log("nothing is sent for someone who may not read the Secret")
	apply(true, "you may not read the Secret", "--as=tenant", "--dry-run=server")
	if now := len(central.Requests()); now != asked {
		t.Fatalf("Prism Central got %d further requests", now-asked)
	}
	output, _ = run(without("Secret"), "TOPOPATCH_BIN", "preflight", "--from-cluster", "--allow-host", central.Address())
	harness.Contains(t, output, "error[prism-subnet]", `"ndoes"`)

	t.Log("a sound Cluster is created, and an outage blocks neither scaling nor another edit")
	s.Pool.Delete("failureDomain")
	apply(true, "created")
	central.Close()
	s.Pool.Set("replicas", 9)
	apply(true, "configured")
	s.Pool.Set("failureDomain", "misspelt")
	apply(true, "[not-checked]")
}
