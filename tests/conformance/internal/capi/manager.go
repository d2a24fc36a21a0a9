package capi

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/process"
)

// manager is a provider's controllers and webhook server.
type manager struct {
	provider                provider
	server                  *apiserver.Server
	webhookPort, healthPort int
}

func newManager(p provider, server *apiserver.Server) (*manager, error) {
	webhookPort, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	healthPort, err := process.FreePort()
	return &manager{p, server, webhookPort, healthPort}, err
}

func (m *manager) start(group *process.Group, binaries string, coreFlags []string) error {
	cmd := exec.Command(filepath.Join(binaries, m.provider.manager),
		// Cluster API's webhook servers listen on every address: they have a flag for the port only.
		fmt.Sprint("--webhook-port=", m.webhookPort),
		"--webhook-cert-dir="+m.server.Certificate.Dir,
		fmt.Sprint("--health-addr=127.0.0.1:", m.healthPort),
	)
	if m.provider.manager == "core" {
		cmd.Args = append(cmd.Args, coreFlags...)
	}
	cmd.Args = append(cmd.Args, m.provider.flags...)
	// Nothing is inherited, so that a manager can find no cluster but this one.
	cmd.Env = append([]string{"KUBECONFIG=" + m.server.Kubeconfig}, m.provider.env...)
	_, err := group.Start("capi-"+m.provider.manager, cmd)
	return err
}

func (m *manager) readyURL() string {
	return fmt.Sprintf("http://127.0.0.1:%d/readyz", m.healthPort)
}

// clientConfig tells the API server how to reach one of the manager's webhooks.
func (m *manager) clientConfig(path string) map[string]any {
	return map[string]any{
		"url":      fmt.Sprintf("https://127.0.0.1:%d%s", m.webhookPort, path),
		"caBundle": base64.StdEncoding.EncodeToString(m.server.Certificate.CABundle),
	}
}
