package conformance

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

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
			others, clusters := splitClusters(harness.Example(t, example, nil))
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

// glob returns the paths, from the root of the repository, that match a pattern.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(harness.Root()), pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}
