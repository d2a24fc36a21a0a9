// Package stage runs a Nutanix Cluster with external etcd from creation to deletion: the real
// controllers, simulated machines, and a judge of everything that happened.
package stage

import (
	"context"
	"os"
	"sync"
	"testing"

	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

const guarded = "conformance.topopatch.io/guarded"

var (
	servers      *process.Group
	installation *harness.Installation
	topopatch    *process.Process
)

// Main runs a package's tests against a management cluster with topopatch as the chart installs it
// for managed etcd. The etcdadm controllers come with the first Stage.
func Main(m *testing.M) int {
	return harness.MainWith(m, func(ctx context.Context, group *process.Group) (err error) {
		servers = group
		if installation, err = harness.Install(ctx, group, harness.Server, "--set=managedEtcd.enabled=true"); err != nil {
			return err
		}
		if err := StartTopopatch(); err != nil {
			return err
		}
		for _, config := range installation.Webhooks("https://"+installation.Address, harness.Server.Certificate.CABundle) {
			for _, hook := range config.Items("webhooks") {
				hook.Set("objectSelector.matchLabels["+guarded+"]", "true")
			}
			if err := harness.Server.Client.Create(ctx, config.Unstructured()); err != nil {
				return err
			}
		}
		return installation.Register(ctx)
	})
}

// Guard puts a Cluster under topopatch's webhook, for everyone's writes, topopatch's own included.
// A debug build takes a second of CPU for each, which is too much for every test.
func Guard(cluster object.Object) { cluster.Set("metadata.labels["+guarded+"]", "true") }

// StartTopopatch starts the one replica, always with the same name and address.
func StartTopopatch() (err error) {
	topopatch, err = installation.Start("topopatch")
	return err
}

// KillTopopatch sends it SIGKILL, and waits until it has ended.
func KillTopopatch() { topopatch.Stop() }

// InstallControllers installs the etcdadm controllers, and then Kubernetes' garbage collector, which
// would take half a minute to notice kinds that come after it.
var InstallControllers = sync.OnceValue(func() error {
	if err := capi.InstallEtcdadm(context.Background(), servers, harness.Server, os.Getenv("CAPI_MANAGERS")); err != nil {
		return err
	}
	return harness.Server.CollectGarbage()
})
