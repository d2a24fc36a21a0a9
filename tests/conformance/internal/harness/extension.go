package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// Topopatch returns a command that runs the binary under test from the repository's root.
func Topopatch(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("TOPOPATCH_BIN"), args...)
	cmd.Dir = Root()
	return cmd
}

// extension is the server that Main has started, or its successor.
var extension *process.Process

// KillExtension kills the server, which leads, and registers a successor that has further arguments.
// No other test may be running.
func KillExtension(t *testing.T, args ...string) {
	t.Helper()
	extension.Stop()
	config := object.Object{"apiVersion": "runtime.cluster.x-k8s.io/v1beta2", "kind": "ExtensionConfig"}
	config.Set("metadata.name", "topopatch")
	config.Set("spec.clientConfig", object.Object{"url": "https://" + installation.Address, "caBundle": Server.Certificate.CABundle})
	var err error
	if extension, err = installation.Start("topopatch-successor", args...); err == nil {
		_, err = apply(t.Context(), config.Unstructured())
	}
	if err == nil {
		_, err = waitFor(config, isTrue("Discovered"))
	}
	if err = errors.Join(err, applyWebhooks()); err != nil {
		t.Fatal(err)
	}
}

// startExtension runs `topopatch serve` and registers it as a user would, by applying the
// ExtensionConfig that it prints.
func startExtension(ctx context.Context) error {
	stdout, err := os.Create(servers.Path("extensionconfig.yaml"))
	if err != nil {
		return err
	}
	defer stdout.Close()
	cmd := installation.Command("--listen", "127.0.0.1:0", "--log-level", "trace")
	cmd.Stdout = stdout
	if extension, err = servers.Start("topopatch", cmd); err != nil {
		return err
	}

	printed, err := settledContent(stdout.Name())
	if err != nil {
		return fmt.Errorf("waiting for topopatch to print its ExtensionConfig: %w", err)
	}
	objects, err := object.Parse(printed)
	if err != nil {
		return fmt.Errorf("parsing what topopatch printed: %w", err)
	}
	if len(objects) != 1 || objects[0].Kind() != "ExtensionConfig" {
		return fmt.Errorf("topopatch printed %q, want one ExtensionConfig", objects.IDs())
	}
	config, err := apply(ctx, objects[0].Unstructured())
	if err != nil {
		return err
	}
	_, err = waitFor(config, isTrue("Discovered"))
	return err
}

// settledContent waits until a file is not empty and has stopped growing.
func settledContent(path string) ([]byte, error) {
	var content []byte
	err := servers.Wait(timeout, func(context.Context) (err error) {
		previous := content
		if content, err = os.ReadFile(path); err != nil {
			return err
		}
		if len(content) == 0 || !bytes.Equal(content, previous) {
			return errors.New("no complete output")
		}
		return nil
	})
	return content, err
}
