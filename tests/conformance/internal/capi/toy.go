package capi

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// toyKinds belong to a provider that accepts any spec and has no webhook, so that whatever its
// objects hold is the topology controller's doing. Each has one version, which is also its contract.
var toyKinds = map[string]string{
	"ToyCluster": "v1beta2", "ToyControlPlane": "v1beta2", "OldControlPlane": "v1beta1",
	"ToyMachine": "v1beta2", "ToyConfig": "v1beta2", "ToyPool": "v1beta2",
}

// installToy creates the CRDs of the toy kinds and their templates, and returns those kinds.
func installToy(ctx context.Context, group *process.Group, c client.Client) ([]schema.GroupVersionKind, error) {
	var kinds []schema.GroupVersionKind
	for kind, version := range toyKinds {
		api := schema.GroupVersion{Group: "toy.example.com", Version: version}
		kinds = append(kinds, api.WithKind(kind), api.WithKind(kind+"Template"))
	}
	for _, kind := range kinds {
		plural := strings.ToLower(kind.Kind) + "s"
		version := object.Object{"name": kind.Version, "served": true, "storage": true}
		version.Set("schema.openAPIV3Schema", object.Object{"type": "object", "x-kubernetes-preserve-unknown-fields": true})
		crd := object.Object{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
		crd.Set("metadata.name", plural+"."+kind.Group)
		crd.Set("metadata.labels[cluster.x-k8s.io/"+kind.Version+"]", kind.Version)
		crd.Set("spec", object.Object{
			"group": kind.Group, "scope": "Namespaced", "versions": object.List{version},
			"names": object.Object{"kind": kind.Kind, "plural": plural},
		})
		if err := c.Create(ctx, crd.Unstructured()); err != nil {
			return nil, err
		}
	}
	return kinds, waitUntilServed(group, c, kinds)
}
