package capi

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/cluster"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/object"
)

// RegisterWithClusterctl makes a management cluster look as if clusterctl had installed Cluster API
// and all of its CRDs. settings is clusterctl's configuration file.
func RegisterWithClusterctl(ctx context.Context, server *apiserver.Server, settings string) error {
	crds := &unstructured.UnstructuredList{}
	crds.SetAPIVersion("apiextensions.k8s.io/v1")
	crds.SetKind("CustomResourceDefinitionList")
	if err := server.Client.List(ctx, crds); err != nil {
		return err
	}
	labels := []byte(`{"metadata": {"labels": {"clusterctl.cluster.x-k8s.io": "", "cluster.x-k8s.io/provider": "cluster-api"}}}`)
	for _, crd := range crds.Items {
		// `clusterctl delete` would leave cert-manager's objects behind if their CRDs were a provider's.
		if !strings.HasSuffix(crd.GetName(), ".x-k8s.io") {
			continue
		}
		if err := server.Client.Patch(ctx, &crd, client.RawPatch(types.MergePatchType, labels)); err != nil {
			return err
		}
	}

	configuration, err := config.New(ctx, settings)
	if err != nil {
		return err
	}
	inventory := cluster.New(cluster.Kubeconfig{Path: server.Kubeconfig}, configuration).ProviderInventory()
	if err := inventory.EnsureCustomResourceDefinitions(ctx); err != nil {
		return err
	}
	provider := object.Object{
		"apiVersion":   "clusterctl.cluster.x-k8s.io/v1alpha3",
		"kind":         "Provider",
		"metadata":     map[string]any{"namespace": "default", "name": "cluster-api"},
		"providerName": "cluster-api",
		"type":         "CoreProvider",
		"version":      "v1.14.0",
	}
	return server.Client.Create(ctx, provider.Unstructured())
}
