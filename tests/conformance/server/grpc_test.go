package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	hookService     = "topopatch.v1.HookService"
	manifestService = "topopatch.v1.ManifestService"
)

// grpcurlCommand knows the API only by reflection. verb is a method, or such as "list X".
func (r *replica) grpcurlCommand(request, verb string, flags ...string) *exec.Cmd {
	ca := newVolume(r.t, map[string][]byte{"ca": serverCA.pem()})
	flags = append(flags, "-cacert", ca.path("ca"), "-connect-timeout=120", "-max-msg-sz=40000000")
	if request != "" {
		flags = append(flags, "-d", "@")
	}
	cmd := exec.Command(os.Getenv("GRPCURL"), slices.Concat(flags, []string{r.address}, strings.Fields(verb))...)
	cmd.Env, cmd.Stdin = []string{}, strings.NewReader(request)
	return cmd
}

// grpcurl returns all that it prints, which after a failure is the code and the message.
func (r *replica) grpcurl(request, verb string, flags ...string) string {
	cmd := r.grpcurlCommand(request, verb, flags...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		r.t.Errorf("running $GRPCURL, which tests/conformance/run sets: %v", err)
	}
	return string(output)
}

func (r *replica) rpc(method string, request any) (response object.Object) {
	r.t.Helper()
	output := r.grpcurl(text(request), method)
	if err := json.Unmarshal([]byte(output), &response); err != nil {
		r.t.Fatalf("%s: %.500s", method, output)
	}
	return response
}

func text(value any) string { return string(must(json.Marshal(value))) }

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %.1000s", want, got)
		}
	}
}

// files returns a class and a Cluster as a list of File messages.
func files(class, cluster string) []object.Object {
	return []object.Object{{"name": "class.yaml", "content": class}, {"name": "cluster.yaml", "content": cluster}}
}

// asMessage returns a hook's request with its free-form values as text.
func asMessage(handler, body string) (request object.Object) {
	must(0, json.Unmarshal([]byte(body), &request))
	for _, holder := range append(request.Items("items"), request) {
		for _, variable := range holder.Items("variables") {
			variable["value"] = text(variable["value"])
		}
		if template, isItem := holder["object"]; isItem {
			holder["object"] = text(template)
		}
	}
	return object.Object{"handler": handler, "variables": request["variables"], "items": request["items"]}
}

// Not parallel: beside the tests that load a server, a debug build can reach a call's time limit.
func TestGrpcurlListsAndCallsEveryMethod(t *testing.T) {
	r := start(t, "--grpc-render")
	body, nutanix := r.request(1), string(harness.ReadFile(t, class))
	with := func(memory string) []object.Object {
		return files(nutanix, cluster(t, 1, func(c object.Object) {
			c.Set("spec.topology.variables[clusterConfig].value.controlPlane.nutanix.machineDetails.memorySize", memory)
		}))
	}
	reflect := func(method string) {
		contains(t, r.grpcurl(`{"listServices": ""}`, method), hookService)
	}

	calls := map[string]func(method string){
		hookService + ".Discovery": func(method string) {
			harness.Equal(t, r.rpc(method, struct{}{}), "handlers[eks-patches-v1].hook", "HOOK_GENERATE_PATCHES")
		},
		hookService + ".DiscoverVariables": func(method string) {
			got := r.rpc(method, object.Object{"handler": "nutanix-variables-v1"})
			contains(t, got.Text("variables[clusterConfig].schema"), `"prismCentralEndpoint":{`)
			contains(t, r.grpcurl(`{"handler": "nutanix"}`, method), "NotFound", "nutanix-variables-v1")
		},
		hookService + ".GeneratePatches": func(method string) {
			var want struct{ Items []struct{ Patch []byte } }
			check(t, json.Unmarshal([]byte(must(r.caller("h2").post(patches, body)).body), &want))
			got := r.rpc(method, asMessage("nutanix-patches-v2", body)).Items("items")
			if len(got) != 5 || len(want.Items) != 5 {
				t.Fatalf("got %d patches, and %d over HTTPS", len(got), len(want.Items))
			}
			for i, item := range got {
				if diff := cmp.Diff(string(want.Items[i].Patch), item.Text("patch")); diff != "" {
					t.Error(diff)
				}
			}
		},
		hookService + ".ValidateTopology": func(method string) {
			contains(t, text(r.rpc(method, asMessage("nutanix-validate-v2", body))), "STATUS_FAILURE", "SEVERITY_ERROR", "placeholder")
		},
		manifestService + ".Render": func(method string) {
			var rendered struct{ Clusters []struct{ Objects []string } }
			check(t, json.Unmarshal([]byte(text(r.rpc(method, object.Object{"manifests": with("8Gi")}))), &rendered))
			got := harness.Parse(t, strings.Join(rendered.Clusters[0].Objects, "\n---\n"))
			cli := harness.Topopatch("render", "-f", class, "-")
			cli.Stdin = strings.NewReader(with("8Gi")[1].Text("content"))
			if diff := cmp.Diff(harness.Parse(t, string(must(cli.Output()))), got); diff != "" {
				t.Errorf("the command line renders otherwise: %s", diff)
			}
			if refused := r.rpc(method, object.Object{"manifests": with("1Gi")}); refused["clusters"] != nil {
				t.Error("a failure has objects")
			}
		},
		manifestService + ".Validate": func(method string) {
			got := r.rpc(method, object.Object{"manifests": with("1Gi")})
			harness.Equal(t, got, "status", "STATUS_FAILURE")
			isIt := func(finding object.Object) bool { return finding.Text("code") == "machine-too-small" }
			finding := got.Items("findings")[slices.IndexFunc(got.Items("findings"), isIt)]
			contains(t, text(finding), "SEVERITY_ERROR", `"file":"cluster.yaml","line":1`, `"kind":"Cluster"`, "machineDetails.memorySize")

			moved := files(nutanix, cluster(t, 1, func(c object.Object) {
				c.Set("spec.topology.variables[clusterConfig].value.nutanix.controlPlaneEndpoint.host", "192.0.2.99")
			}))
			harness.Equal(t, r.rpc(method, object.Object{"manifests": moved}), "status", "STATUS_SUCCESS")
			harness.Equal(t, r.rpc(method, object.Object{"manifests": moved, "previous": with("8Gi")}), "status", "STATUS_FAILURE")
			contains(t, r.grpcurl("{}", method), "nothing-to-check")
		},
		manifestService + ".Diff": func(method string) {
			change := func(after []object.Object) object.Object {
				return r.rpc(method, object.Object{"manifests": after[:1], "before": with("8Gi")[1:], "after": after[1:]})
			}
			got := change(with("16Gi"))
			harness.Equal(t, got, "status", "STATUS_SUCCESS")
			harness.Equal(t, got, "comparison.machinesReplaced", `"3"`)
			harness.Equal(t, got.Items("comparison.clusters")[0], "verdict", "VERDICT_REPLACED")
			contains(t, text(got.Items("comparison.groups")), "PART_KIND_CONTROL_PLANE", `"newValue":"\"16Gi\""`, "machine-details", `"file":"cluster.yaml"`)
			contains(t, got.Text("markdown"), "16Gi")
			harness.Equal(t, change(with("8192Mi")).Items("comparison.clusters")[0], "verdict", "VERDICT_UNCHANGED")
			contains(t, text(change(with("1Gi"))), "STATUS_FAILURE", "VERDICT_REFUSED", "machine-too-small")
			contains(t, r.grpcurl("{}", method), "STATUS_FAILURE", "nothing-to-check")
		},
		"grpc.health.v1.Health.Check": func(method string) {
			for _, service := range []string{"", hookService, manifestService} {
				harness.Equal(t, r.rpc(method, object.Object{"service": service}), "status", "SERVING")
			}
		},
		"grpc.health.v1.Health.Watch": func(method string) {
			watch := r.grpcurlCommand("", method)
			updates := json.NewDecoder(must(watch.StdoutPipe()))
			check(t, watch.Start())
			t.Cleanup(func() { _, _ = watch.Process.Kill(), watch.Wait() }) // It never ends by itself.
			var update object.Object
			check(t, updates.Decode(&update))
			harness.Equal(t, update, "status", "SERVING")
		},
		"grpc.reflection.v1.ServerReflection.ServerReflectionInfo":      reflect,
		"grpc.reflection.v1alpha.ServerReflection.ServerReflectionInfo": reflect,
	}

	for _, service := range strings.Fields(r.grpcurl("", "list")) {
		for _, method := range strings.Fields(r.grpcurl("", "list "+service)) {
			if calls[method] == nil {
				t.Fatalf("nothing calls %s", method)
			}
			calls[method](method)
			delete(calls, method)
		}
	}
	for method := range calls {
		t.Errorf("%s is not listed", method)
	}
	contains(t, r.grpcurl("", "describe topopatch.v1.Finding"), "// A stable name")
}

func TestManifestsAreNotRenderedWithoutTheFlag(t *testing.T) {
	t.Parallel()
	r := start(t)
	for _, method := range strings.Fields(r.grpcurl("", "list "+manifestService)) {
		contains(t, r.grpcurl("{}", method), "Unimplemented", "--grpc-render")
	}
	contains(t, r.grpcurl(`{"service": "`+manifestService+`"}`, "grpc.health.v1.Health/Check"), "NotFound")
	r.reaches(3, "calls_total", "grpc", "refused")
}

// nutanixWith returns the class with a first patch, and with more fields of its spec.
func nutanixWith(t *testing.T, spec, patch string) string {
	return strings.Replace(string(harness.ReadFile(t, class)), "\n  patches:\n", "\n  "+spec+"\n  patches:\n  "+patch+"\n", 1)
}

// writing returns a patch that writes what a template prints into each pool's bootstrap template.
func writing(template string) string {
	return `- {name: first, definitions: [{selector: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, ` +
		`matchResources: {machineDeploymentClass: {names: ["*"]}}}, ` +
		`jsonPatches: [{op: add, path: /spec/template/spec/bootCommands, valueFrom: {template: ` + text(template) + `}}]}]}`
}

func TestARenderUsesNothingButItsRequest(t *testing.T) {
	t.Parallel()
	// The server's management cluster, and an outside extension. Both would answer.
	var lookups atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !strings.HasPrefix(request.URL.Path, "/apis/cluster.x-k8s.io") && !strings.Contains(request.URL.Path, "/leases") ||
			strings.Contains(request.URL.Path, "/clusterclasses/") {
			lookups.Add(1)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(mock.Close)
	own := newVolume(t, map[string][]byte{"kubeconfig": fmt.Appendf(nil,
		`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}], "clusters": [{"name": "c", "cluster": {"server": %q}}]}`, mock.URL)})
	cmd := harness.Topopatch("serve", "--grpc-render", "--kubeconfig", own.path("kubeconfig"))
	cmd.Env = []string{"CANARY=from-the-server"}
	r := launch(t, cmd)

	nutanix, one := string(harness.ReadFile(t, class)), cluster(t, 1, func(c object.Object) {
		c.Set("spec.topology.variables[clusterConfig].value.globalImageRegistryMirror", map[string]any{
			"url": "https://mirror.example.com", "credentials": map[string]any{"secretRef": map[string]any{"name": "mirror"}},
		})
	})
	render := func(request object.Object, wanted ...string) {
		t.Helper()
		got := text(r.rpc(manifestService+"/Render", request))
		contains(t, got, wanted...)
		if strings.Contains(got, "from-the-server") {
			t.Errorf("the server's environment is in %.1000s", got)
		}
	}
	variable := files(nutanixWith(t, "", writing("- echo ${CANARY}")), one)
	render(object.Object{"manifests": variable}, "STATUS_SUCCESS", "echo ${CANARY}", "secret-not-given")
	render(object.Object{"manifests": variable, "substitution": struct{}{}}, "unset-env")
	render(object.Object{"manifests": variable, "substitution": object.Object{"values": object.Object{"CANARY": "mine"}}}, "echo mine")
	for _, template := range []string{`{{ env "CANARY" }}`, `{{ expandenv "$CANARY" }}`, `{{ getHostByName "localhost" }}`} {
		render(object.Object{"manifests": files(nutanixWith(t, "", writing(template)), one)}, "STATUS_FAILURE")
	}

	// The server runs in the repository's root, where both names are the class's.
	for _, name := range []string{class, filepath.Join(harness.Root(), class)} {
		render(object.Object{"manifests": []object.Object{{"name": name}, {"content": one}}}, "STATUS_FAILURE", "topopatch-nutanix-v2")
	}

	config := fmt.Sprintf("%s\n---\n{apiVersion: runtime.cluster.x-k8s.io/v1beta2, kind: ExtensionConfig, metadata: {name: other}, spec: {clientConfig: {url: %q}}}",
		nutanixWith(t, "", "- {name: first, external: {generatePatchesExtension: patches.other}}"), mock.URL)
	render(object.Object{"manifests": files(config, one)}, "unknown-extension")

	if lookups.Load() != 0 {
		t.Errorf("the mock was asked %d times", lookups.Load())
	}
	// The webhook does ask it, so a lookup would have been seen.
	expect(t, 200, "did not check")(r.caller("h2").post(webhook, `{"request": {"uid": "u", "object": `+one+"}}"))
	if lookups.Load() == 0 {
		t.Error("the mock sees no lookups")
	}
	render(object.Object{"manifests": files(nutanix, one)}, "STATUS_SUCCESS")
}

// workers returns the /proc folders of a replica's children.
func (r *replica) workers() (folders []string) {
	for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", r.cmd.Process.Pid))) {
		children, _ := os.ReadFile(thread) // The thread may have ended.
		for _, pid := range strings.Fields(string(children)) {
			folders = append(folders, "/proc/"+pid)
		}
	}
	return folders
}

func TestACallersTemplatesAndRulesAreBounded(t *testing.T) {
	t.Parallel()
	r := start(t, "--grpc-render")
	request := func(class, cluster string) string { return text(object.Object{"manifests": files(class, cluster)}) }
	rules := func(count int, expression string) string {
		var variables []string
		for i := range count {
			variables = append(variables, fmt.Sprintf(`{name: v%d, required: false, schema: {openAPIV3Schema: {type: string, default: x, x-kubernetes-validations: [{rule: %s}]}}}`, i, text(expression)))
		}
		return request(nutanixWith(t, "variables: ["+strings.Join(variables, ", ")+"]", ""), cluster(t, 1))
	}
	const render = manifestService + "/Render"

	// One template is stopped by its own budget, with a finding that says where.
	for template, limit := range map[string]string{
		`{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}`: "limit of",
		`{{ $s := "x" }}{{ range until 99 }}{{ $s = cat $s $s }}{{ end }}`: "limit of",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:    "limit of 100",
	} {
		contains(t, r.grpcurl(request(nutanixWith(t, "", writing(template)), cluster(t, 1)), render), "STATUS_FAILURE", limit)
	}
	// So is one rule.
	loops := func(depth int) string {
		return strings.Repeat("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(i, ", depth) + "true" + strings.Repeat(")", depth)
	}
	contains(t, r.grpcurl(rules(1, loops(12)), render), "STATUS_FAILURE", "exceeds Kubernetes' budget")
	// One file is held to its limits, but two may have more mappings than a worker has room for.
	mappings := `{"a": [` + strings.Repeat(`{"k":0},`, 500_000) + "0]}"
	contains(t, r.grpcurl(request(mappings+mappings, ""), render), "input-too-large")
	contains(t, r.grpcurl(request(mappings, mappings), render), "ResourceExhausted", "more than 512 MiB of memory")

	endless := rules(1000, loops(5))
	has := func(want int) {
		t.Helper()
		r.eventually(func() error {
			if got := r.workers(); len(got) != want {
				return fmt.Errorf("the workers are %v, want %d", got, want)
			}
			return nil
		})
	}
	// A stopped worker uses no CPU, and only being killed can end it.
	freeze := func(worker string) {
		check(t, syscall.Kill(must(strconv.Atoi(filepath.Base(worker))), syscall.SIGSTOP))
	}

	leaves := r.grpcurlCommand(endless, render)
	check(t, leaves.Start())
	has(1)
	worker := r.workers()[0]
	r.eventually(func() error {
		limits, err := os.ReadFile(worker + "/limits")
		if !strings.Contains(strings.Join(strings.Fields(string(limits)), " "), "Max open files 0 0") {
			return fmt.Errorf("a worker may open files: %s (%v)", limits, err)
		}
		return nil
	})
	if environment := string(must(os.ReadFile(worker + "/environ"))); strings.Contains(environment, "TOPOPATCH") {
		t.Errorf("a worker has the environment %q", environment)
	}
	freeze(worker)
	_, _ = leaves.Process.Kill(), leaves.Wait() // What matters is that its worker ends.
	has(0)
	r.reaches(1, "calls_total", "Render", "cancelled")

	// The third call waits in line, and hooks do not.
	ends := make(chan string, 3)
	for range cap(ends) {
		go func() { ends <- r.grpcurl(endless, render) }()
	}
	has(2)
	freeze(r.workers()[0])
	contains(t, r.grpcurl("", hookService+"/Discovery"), "nutanix-patches-v1")
	contains(t, <-ends, "Unavailable", "could not start the request")
	contains(t, <-ends, "ResourceExhausted", "took longer than 20s")
	contains(t, <-ends, "ResourceExhausted", "took longer than 20s")
	has(0)
	contains(t, r.grpcurl("{}", manifestService+"/Validate"), "nothing-to-check")
}
