//go:build slow

// Package capx holds `topopatch preflight` and the fake Prism Central to Nutanix's own code: the
// manager of the Nutanix provider (CAPX), and the Go SDK.
package capx

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/process"
)

// A management cluster in which CAPX is the only controller.
var (
	servers *process.Group
	server  *apiserver.Server
	manager *process.Process
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	for _, name := range []string{"KUBEBUILDER_ASSETS", "CAPX_MANAGER"} {
		if os.Getenv(name) == "" {
			return 0, fmt.Errorf("%s is not set: use tests/slow/capx/run", name)
		}
	}
	dir, err := os.MkdirTemp("", "topopatch-capx-")
	if err != nil {
		return 0, err
	}
	fmt.Println("If this run fails, the servers' logs stay in", dir)
	servers = &process.Group{Dir: dir}
	defer servers.Stop()
	if err := start(); err != nil {
		return 0, fmt.Errorf("starting the management cluster: %w", err)
	}
	code := m.Run()
	servers.Stop()
	if code != 0 {
		return code, os.RemoveAll(servers.Path("etcd"))
	}
	return 0, os.RemoveAll(dir)
}

func start() (err error) {
	if server, err = apiserver.Start(servers, os.Getenv("KUBEBUILDER_ASSETS")); err != nil {
		return err
	}
	err = capi.InstallCRDs(context.Background(), servers, server,
		"sigs.k8s.io/cluster-api", "github.com/nutanix-cloud-native/cluster-api-provider-nutanix")
	if err != nil {
		return err
	}
	webhookPort, err := process.FreePort()
	if err != nil {
		return err
	}
	healthPort, err := process.FreePort()
	if err != nil {
		return err
	}
	health := fmt.Sprint("127.0.0.1:", healthPort)
	cmd := exec.Command(os.Getenv("CAPX_MANAGER"),
		fmt.Sprint("--webhook-port=", webhookPort),
		"--webhook-cert-dir="+server.Certificate.Dir,
		"--health-addr="+health,
		"--diagnostics-address=0",
		"--zap-encoder=json",
	)
	// Nothing is inherited, so that the manager can find no cluster but this one.
	cmd.Env = []string{"KUBECONFIG=" + server.Kubeconfig}
	if manager, err = servers.Start("capx", cmd); err != nil {
		return err
	}
	return servers.WaitHTTP(http.DefaultClient, "http://"+health+"/readyz")
}
