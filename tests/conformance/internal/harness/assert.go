package harness

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"topopatch/tests/conformance/internal/object"
)

// Equal fails the test unless the value at a path is exactly the one that want spells in YAML.
func Equal(t *testing.T, o object.Object, path, want string) {
	t.Helper()
	var wanted any
	if err := yaml.UnmarshalStrict([]byte(want), &wanted); err != nil {
		t.Fatalf("the expected value of %s: %v", path, err)
	}
	got, found := o.Get(path)
	if !found {
		t.Errorf("%s has no %s", o.ID(), path)
	} else if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s %s (-want +got):\n%s", o.ID(), path, diff)
	}
}

// Contains fails the test unless text holds every part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
