package conformance

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// eachExample runs a subtest on every shipped example, with the classes of its provider.
func eachExample(t *testing.T, check func(t *testing.T, class, clusters object.List)) {
	for _, example := range glob(t, "examples/*/*.yaml") {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			var class object.List
			for _, file := range glob(t, "clusterclass/"+filepath.Base(filepath.Dir(example))+"/*.yaml") {
				class = append(class, harness.Load(t, file, nil)...)
			}
			others, clusters := splitClusters(harness.Load(t, example, nil))
			check(t, append(class, others...), clusters)
		})
	}
}

// loadToy reads a class of the toy provider, which comes first in class, and its Clusters.
func loadToy(t *testing.T, name string) (class, clusters object.List) {
	t.Helper()
	return splitClusters(harness.Load(t, "tests/conformance/testdata/render/"+name+".yaml", nil))
}

func splitClusters(objects object.List) (others, clusters object.List) {
	for _, o := range objects {
		if o.Kind() != "Cluster" {
			others = append(others, o)
		}
	}
	return others, objects.OfKind("Cluster")
}

// installedCRDs returns the CRDs of the templates in class, and of what is made from them.
func installedCRDs(t *testing.T, class object.List) (objects object.List) {
	t.Helper()
	kinds := map[schema.GroupKind]bool{}
	for _, o := range class {
		if made, isTemplate := strings.CutSuffix(o.Kind(), "Template"); isTemplate {
			group := o.Unstructured().GroupVersionKind().Group
			kinds[schema.GroupKind{Group: group, Kind: made}] = true
			kinds[schema.GroupKind{Group: group, Kind: o.Kind()}] = true
		}
	}
	for kind := range kinds {
		mapping, err := harness.Server.Client.RESTMapper().RESTMapping(kind)
		if err != nil {
			t.Fatal(err)
		}
		crd := object.Object{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}.Unstructured()
		if err := harness.Server.Client.Get(t.Context(), client.ObjectKey{Name: mapping.Resource.GroupResource().String()}, crd); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, crd.Object)
	}
	return objects
}

// manifest writes objects to a file, and returns its path.
func manifest(t *testing.T, objects object.List) string {
	t.Helper()
	var stream []byte
	for _, o := range objects {
		encoded, err := json.MarshalIndent(o, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		stream = append(append(stream, "\n---\n"...), encoded...)
	}
	path := filepath.Join(t.TempDir(), "objects.yaml")
	if err := os.WriteFile(path, stream, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// glob returns the paths, from the root of the repository, that match a pattern.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(harness.Root()), pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}
