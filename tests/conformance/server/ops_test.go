package server

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestMetricsCountCallsAndTheLogIsJSON(t *testing.T) {
	t.Parallel()
	r := start(t, "--log-level=topopatch=debug")
	c, request := r.caller("h2"), r.request(1)
	expect(t, 200, success)(c.post(patches, request))
	expect(t, 200, success)(c.post(patches, request))
	expect(t, 200, "malformed-request")(c.post(patches, "[]"))
	expect(t, 400, "not an AdmissionReview")(c.post(webhook, "{}"))
	expect(t, 404, "no such hook")(c.post(hooks+"generatepatches/chosen-by-the-caller", "{}"))
	r.grpcurl("", hookService+"/Discovery")

	for series, want := range map[string]float64{
		`calls_total protocol="https" method="GeneratePatches" handler="nutanix-patches-v2" outcome="success"`: 2,
		`calls_total handler="nutanix-patches-v2" outcome="failure"`:                                           1,
		`calls_total method="AdmissionReview" outcome="refused"`:                                               1,
		`calls_total protocol="grpc" method="Discovery" outcome="success"`:                                     1,
		`call_duration_seconds_count method="GeneratePatches"`:                                                 3,
		`findings_total code="malformed-request" severity="error"`:                                             1,
		`refusals_total reason="not-found"`:                                                                    1,
		`build_info version=`:                                                                                  1,
	} {
		words := strings.Fields(series)
		if got := r.metric(words[0], words[1:]...); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	_, metrics := r.probe("/metrics")
	if strings.Contains(metrics, "chosen-by-the-caller") || !strings.HasSuffix(metrics, "# EOF\n") {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	manual := string(harness.ReadFile(t, "docs/reference/server.md"))
	for _, family := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(manual, "| `"+family[1]) {
			t.Errorf("the manual lacks %s", family[1])
		}
	}

	for line := range strings.Lines(r.Tail(1<<20, "")) {
		var event object.Object
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.Text("timestamp") == "" || event.Text("level") == "" {
			t.Fatalf("the log has the line %q (%v)", line, err)
		}
	}
	if got := r.logged("ran").Text("spans[hook].handler"); got != "nutanix-patches-v2" {
		t.Errorf("a generator ran in the handler %q", got)
	}
}

// The Pod has no token, and its API server would be a closed port of loopback.
func TestAPodWithNoTokenNeedsNoManagementCluster(t *testing.T) {
	t.Parallel()
	pod := []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=1"}
	cmd := harness.Topopatch("serve")
	cmd.Env = append(pod, "TOPOPATCH_NO_MANAGEMENT_CLUSTER=true")
	cluster := `{"request": {"uid": "u", "object": {"kind": "Cluster", "spec": {"topology": {}}}}}`
	expect(t, 200, "without access to the API server")(launch(t, cmd).caller("h2").post(webhook, cluster))
}

func TestABadFlagEndsTheStartWithItsCause(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--log-level=warning":                    `"warning" is not error, warn`,
		"--no-management-cluster --kubeconfig=x": "cannot be used with --kubeconfig",
		"--log-format=json --client-ca-file=x":   `"message":"cannot read x: No such file`,
	} {
		cmd := harness.Topopatch(strings.Fields("serve --listen=127.0.0.1:0 " + flags)...)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), want) {
			t.Errorf("%s: %s: %s", flags, cmd.ProcessState, output)
		}
	}
}
