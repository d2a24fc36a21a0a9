package harness

import (
	"bytes"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/object"
)

// Render returns what `topopatch render` prints for a YAML stream and some files, given their paths
// from the root of the repository. Any warning fails the test.
func Render(t *testing.T, stream string, files ...string) object.List {
	t.Helper()
	cmd := Topopatch(append([]string{"render", "--deny-warnings", "-f", "-"}, files...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stream), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return Parse(t, string(stdout))
}
