// Package addons has the real Helm add-on provider (CAAPH) install topopatch's add-ons, each test into
// an API server of its own. No Pod runs there. The tests that stop topopatch take turns.
package addons

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// management is the name and the namespace of the Cluster that stands for the management cluster.
const management = "management"

var (
	servers      *process.Group
	installation *harness.Installation
	replica      *process.Process
	repository   *helm.Repository

	installProvider = sync.OnceValue(func() error {
		return capi.InstallHelm(context.Background(), servers, harness.Server, os.Getenv("CAPI_MANAGERS"))
	})
)

func TestMain(m *testing.M) {
	os.Exit(harness.MainWith(m, func(ctx context.Context, group *process.Group) (err error) {
		servers = group
		if repository, err = helm.NewRepository(harness.Server.Certificate); err != nil {
			return err
		}
		if installation, err = harness.Install(ctx, group, harness.Server); err != nil {
			return err
		}
		err = errors.Join(addCharts(), addManagementCluster(ctx), startTopopatch(ctx), installation.Register(ctx))
		for _, config := range installation.Webhooks("https://"+installation.Address, harness.Server.Certificate.CABundle) {
			err = errors.Join(err, harness.Server.Client.Create(ctx, config.Unstructured()))
		}
		return err
	}))
}

func startTopopatch(ctx context.Context) (err error) {
	// The new replica would wait for it to run out.
	lease := named("coordination.k8s.io/v1", "Lease", "default/topopatch")
	if err := harness.Server.Client.Delete(ctx, lease.Unstructured()); client.IgnoreNotFound(err) != nil {
		return err
	}
	replica, err = installation.Start("topopatch", "--log-level=debug",
		"--management-cluster="+management+"/"+management, "--autoscaler-repository="+repository.URL)
	return err
}

// addCharts serves each chart that topopatch lists, from REAL_CHARTS or else as a stand-in.
func addCharts() error {
	listed, err := harness.Topopatch("addons", "charts").Output()
	if err != nil {
		return err
	}
	folder := os.Getenv("REAL_CHARTS")
	for line := range strings.Lines(string(listed) + "cilium 1.20.0 -\nnote 1.0.0 -\n") {
		fields := strings.Fields(line)
		name, version := fields[0], fields[1]
		if folder != "" && fields[2] != "-" {
			archive, err := os.ReadFile(filepath.Join(folder, helm.ArchiveName(name, version)))
			if err == nil {
				repository.AddArchive(name, version, archive)
				continue
			}
			fmt.Printf("%s %s is a stand-in: %v\n", name, version, err)
		}
		template, err := os.ReadFile("testdata/" + name + ".yaml")
		if os.IsNotExist(err) {
			template, err = os.ReadFile("testdata/any.yaml")
		}
		if err := errors.Join(err, repository.Add(name, version, string(template))); err != nil {
			return err
		}
	}
	return nil
}

func addManagementCluster(ctx context.Context) error {
	content, err := os.ReadFile(harness.Server.Kubeconfig)
	cluster := named(core, "Cluster", management+"/"+management)
	cluster.Set("spec.infrastructureRef", object.Object{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "NutanixCluster", "name": management})
	kubeconfig := named("v1", "Secret", management+"/"+management+"-kubeconfig")
	kubeconfig.Set("stringData.value", string(content))
	infrastructure := named("infrastructure.cluster.x-k8s.io/v1beta1", "NutanixCluster", management+"/"+management)
	for _, o := range (object.List{named("v1", "Namespace", management), kubeconfig, infrastructure, cluster}) {
		o.Set(clusterLabel, management)
		err = errors.Join(err, harness.Server.Client.Create(ctx, o.Unstructured()))
	}
	return err
}

// named refers to an object by NAME or NAMESPACE/NAME.
func named(apiVersion, kind, name string) object.Object {
	o := object.Object{"apiVersion": apiVersion, "kind": kind}
	if namespace, rest, found := strings.Cut(name, "/"); found {
		o.Set("metadata.namespace", namespace)
		name = rest
	}
	o.Set("metadata.name", name)
	return o
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
