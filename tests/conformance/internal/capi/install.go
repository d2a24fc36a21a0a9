package capi

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/process"
)

// Install creates every provider's CRDs and webhooks, runs the managers in the folder binaries and
// waits until they are ready. It returns the namespaced kinds, each at its storage version.
// coreFlags go to the core manager.
func Install(ctx context.Context, group *process.Group, server *apiserver.Server, binaries string, coreFlags ...string) ([]schema.GroupVersionKind, error) {
	kinds, err := installToy(ctx, group, server.Client)
	if err != nil {
		return nil, fmt.Errorf("installing the toy provider: %w", err)
	}
	installed, err := install(ctx, group, server, binaries, providers, coreFlags)
	return append(kinds, installed...), err
}

// InstallEtcdadm adds etcdadm-controller and its bootstrap provider to what Install has installed.
func InstallEtcdadm(ctx context.Context, group *process.Group, server *apiserver.Server, binaries string) error {
	_, err := install(ctx, group, server, binaries, etcdadm, nil)
	return err
}

// InstallHelm adds the Helm add-on provider. It trusts only repositories with the API server's own
// certificate.
func InstallHelm(ctx context.Context, group *process.Group, server *apiserver.Server, binaries string) error {
	p := helmProvider
	p.env = []string{"HOME=" + group.Dir, "TMPDIR=" + group.Dir, "SSL_CERT_FILE=" + server.Certificate.CertFile}
	_, err := install(ctx, group, server, binaries, []provider{p}, nil)
	return err
}

func install(ctx context.Context, group *process.Group, server *apiserver.Server, binaries string, providers []provider, coreFlags []string) ([]schema.GroupVersionKind, error) {
	var kinds []schema.GroupVersionKind
	managers := map[string]*manager{}
	for _, p := range providers {
		module, err := ModuleDir(p.module)
		if err != nil {
			return nil, err
		}
		config := filepath.Join(module, p.config)

		m := managers[p.manager]
		if m == nil && p.manager != "" {
			if m, err = newManager(p, server); err != nil {
				return nil, err
			}
			managers[p.manager] = m
		}
		if m != nil {
			if err := installWebhooks(ctx, server.Client, config, m); err != nil {
				return nil, fmt.Errorf("installing the webhooks of %s: %w", config, err)
			}
		}
		installed, err := installCRDs(ctx, group, server.Client, config, p.contracts, m)
		if err != nil {
			return nil, fmt.Errorf("installing the CRDs of %s: %w", config, err)
		}
		kinds = append(kinds, installed...)
	}

	// The managers watch each other's kinds, so none starts before all the CRDs are served.
	for _, m := range managers {
		if err := m.start(group, binaries, coreFlags); err != nil {
			return nil, err
		}
	}
	for _, m := range managers {
		if err := group.WaitHTTP(http.DefaultClient, m.readyURL()); err != nil {
			return nil, err
		}
	}
	return kinds, nil
}

// HelmModule is that of the Helm add-on provider.
var HelmModule = helmProvider.module

// InstallCRDs creates the CRDs of some providers' modules, with no webhook and no manager.
func InstallCRDs(ctx context.Context, group *process.Group, server *apiserver.Server, modules ...string) error {
	for _, p := range slices.Concat(providers, []provider{helmProvider}) {
		if !slices.Contains(modules, p.module) {
			continue
		}
		module, err := ModuleDir(p.module)
		if err != nil {
			return err
		}
		if _, err := installCRDs(ctx, group, server.Client, filepath.Join(module, p.config), p.contracts, nil); err != nil {
			return err
		}
	}
	return nil
}
