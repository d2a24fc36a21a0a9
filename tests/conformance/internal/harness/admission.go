package harness

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/object"
)

// webhookLabel marks the namespaces that topopatch's webhook applies to. Elsewhere a bad Cluster is
// stored, so that tests can see what the hooks make of it.
const webhookLabel = "conformance.topopatch.io/webhook"

// The values of webhookLabel.
const (
	working = "working"
	broken  = "broken"
)

// registerWebhook applies the chart's configuration, pointed at the server under test.
var registerWebhook = sync.OnceValue(applyWebhooks)

func applyWebhooks() error {
	ctx := context.Background()
	config, err := get(ctx, object.Object{
		"apiVersion": "runtime.cluster.x-k8s.io/v1beta2",
		"kind":       "ExtensionConfig",
		"metadata":   map[string]any{"name": "topopatch"},
	})
	if err != nil {
		return err
	}
	client := config.At("spec.clientConfig")
	for state, prefix := range map[string]string{working: "", broken: "/no-such-route"} {
		for _, config := range installation.Webhooks(client.Text("url")+prefix, client.Text("caBundle")) {
			config.Set("metadata.name", state+"-"+config.Name())
			for _, webhook := range config.Items("webhooks") {
				webhook.Set("name", state+"."+webhook.Text("name"))
				webhook.Set("namespaceSelector.matchLabels", map[string]string{webhookLabel: state})
			}
			if _, err := apply(ctx, config.Unstructured()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Guard puts the namespace under topopatch's webhook, and waits until that answers: probe is a
// Cluster that only the webhook refuses.
func (n *Namespace) Guard(probe object.Object) {
	n.t.Helper()
	n.useWebhook(working, probe, `topopatch.io" denied`)
}

// BreakWebhook puts the namespace under a webhook whose every call fails, and waits until probe
// is refused for that.
func (n *Namespace) BreakWebhook(probe object.Object) {
	n.t.Helper()
	n.useWebhook(broken, probe, `failed calling webhook "`+broken)
}

func (n *Namespace) useWebhook(state string, probe object.Object, refusal string) {
	n.t.Helper()
	if err := registerWebhook(); err != nil {
		n.t.Fatal(err)
	}
	namespace := object.Object{"apiVersion": "v1", "kind": "Namespace"}
	namespace.Set("metadata", object.Object{"name": n.Name, "labels": object.Object{webhookLabel: state}})
	if _, err := apply(n.t.Context(), namespace.Unstructured()); err != nil {
		n.t.Fatal(err)
	}
	err := servers.Wait(timeout, func(context.Context) error {
		_, err := n.DryRun(probe)
		switch {
		case err == nil:
			return errors.New("the probe is admitted")
		case strings.Contains(err.Error(), refusal):
			return nil
		}
		return err
	})
	if err != nil {
		n.t.Fatalf("waiting for the webhook: %v", err)
	}
}

// Kubectl runs the real kubectl in the namespace, with input on its standard input. It
// returns all that kubectl printed, and whether it succeeded.
func (n *Namespace) Kubectl(input object.Object, args ...string) (string, bool) {
	n.t.Helper()
	manifest, err := json.Marshal(input)
	if err != nil {
		n.t.Fatal(err)
	}
	return Kubectl(n.t, Server, string(manifest), append([]string{"--namespace", n.Name}, args...)...)
}

// Accepted is Kubectl for a command that must succeed.
func (n *Namespace) Accepted(input object.Object, args ...string) string {
	n.t.Helper()
	output, ok := n.Kubectl(input, args...)
	if !ok {
		n.t.Fatalf("kubectl %q failed:\n%s", args, output)
	}
	return output
}

// Kubectl is Namespace.Kubectl for any API server.
func Kubectl(t *testing.T, server *apiserver.Server, input string, args ...string) (string, bool) {
	t.Helper()
	common := []string{"--kubeconfig", server.Kubeconfig, "--cache-dir", servers.Path("kubectl")}
	cmd := exec.CommandContext(t.Context(), os.Getenv("KUBECTL"), append(common, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return string(output), err == nil
}
