//go:build boot

// Package boot takes the shipped Nutanix examples from `kubectl apply` to Ready Machines, on nodes
// that really boot. docs/booting.md says how to run it, and what is real.
package boot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/process"
)

var (
	servers *process.Group
	charts  *helm.Repository
)

func TestMain(m *testing.M) {
	if err := site.Prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(harness.MainWith(m, func(ctx context.Context, group *process.Group) error {
		servers = group
		if err := serveNetworkChart(ctx); err != nil {
			return err
		}
		installation, err := harness.Install(ctx, group, harness.Server, "--set=managedEtcd.enabled=true")
		if err != nil {
			return err
		}
		if _, err := installation.Start("topopatch"); err != nil {
			return err
		}
		for _, config := range installation.Webhooks("https://"+installation.Address, harness.Server.Certificate.CABundle) {
			if err := harness.Server.Client.Create(ctx, config.Unstructured()); err != nil {
				return err
			}
		}
		return installation.Register(ctx)
	}))
}

func serveNetworkChart(ctx context.Context) error {
	template, err := os.ReadFile("testdata/network.yaml")
	if err != nil {
		return err
	}
	if charts, err = helm.NewRepository(harness.Server.Certificate); err != nil {
		return err
	}
	return errors.Join(charts.Add("network", "1.0.0", string(template)), capi.InstallHelm(ctx, servers, harness.Server, os.Getenv("CAPI_MANAGERS")))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
