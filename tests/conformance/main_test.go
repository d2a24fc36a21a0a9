// Package conformance shows that the real Cluster API does the right thing with topopatch's
// answers, classes and examples. docs/testing.md says how to run it and add to it.
package conformance

import (
	"os"
	"testing"

	"topopatch/tests/conformance/internal/harness"
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(m))
}
