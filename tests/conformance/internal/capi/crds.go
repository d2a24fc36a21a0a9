package capi

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// installCRDs creates a provider's CRDs and returns the namespaced kinds once they are served.
// If m is not nil, it converts between the versions of each.
func installCRDs(ctx context.Context, group *process.Group, c client.Client, config string, contracts map[string]string, m *manager) ([]schema.GroupVersionKind, error) {
	files, err := filepath.Glob(filepath.Join(config, "crd", "bases", "*.yaml"))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no files in crd/bases")
	}

	var kinds []schema.GroupVersionKind
	for _, file := range files {
		crds, err := object.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for _, crd := range crds {
			for contract, versions := range contracts {
				crd.Set("metadata.labels[cluster.x-k8s.io/"+contract+"]", versions)
			}
			if m != nil && len(crd.Items("spec.versions")) > 1 {
				crd.Set("spec.conversion.strategy", "Webhook")
				crd.Set("spec.conversion.webhook.conversionReviewVersions", []string{"v1"})
				crd.Set("spec.conversion.webhook.clientConfig", m.clientConfig("/convert"))
			}
			if err := c.Create(ctx, crd.Unstructured()); err != nil {
				return nil, err
			}
			if crd.Text("spec.scope") == "Namespaced" {
				kinds = append(kinds, storedKind(crd))
			}
		}
	}

	return kinds, waitUntilServed(group, c, kinds)
}

func waitUntilServed(group *process.Group, c client.Client, kinds []schema.GroupVersionKind) error {
	return group.Wait(time.Minute, func(context.Context) error {
		for _, kind := range kinds {
			if _, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); err != nil {
				return err
			}
		}
		return nil
	})
}

func storedKind(crd object.Object) schema.GroupVersionKind {
	kind := schema.GroupVersionKind{Group: crd.Text("spec.group"), Kind: crd.Text("spec.names.kind")}
	for _, version := range crd.Items("spec.versions") {
		if version["storage"] == true {
			kind.Version = version.Text("name")
		}
	}
	return kind
}
