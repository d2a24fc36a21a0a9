package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/prism"
)

// Finding is one finding of the command.
type Finding struct{ Severity, Code, Message string }

func (f Finding) String() string { return fmt.Sprintf("%s[%s]: %s", f.Severity, f.Code, f.Message) }

// Result is how the command ended.
type Result struct {
	Exit     int
	Findings []Finding
}

// Of returns the findings of one severity.
func (r Result) Of(severity string) []Finding {
	var found []Finding
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			found = append(found, finding)
		}
	}
	return found
}

// Preflight runs `topopatch preflight` on the input. The test fails if the command prints a login, or
// the body of an error from Prism Central.
func (s *Scenario) Preflight(t *testing.T) Result {
	t.Helper()
	binary := os.Getenv("TOPOPATCH_BIN")
	if binary == "" {
		t.Fatal("TOPOPATCH_BIN is not set: use tests/conformance/run")
	}
	var stdin, stdout, stderr bytes.Buffer
	for _, o := range s.Objects {
		stdin.WriteString("---\n")
		if err := json.NewEncoder(&stdin).Encode(o); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), binary, "preflight", "-f", "-", "--output", "json")
	// Nothing is inherited, so that the command can find no proxy, cluster or login of the caller's.
	cmd.Env = []string{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &stdin, &stdout, &stderr
	runErr := cmd.Run()

	result := Result{Exit: cmd.ProcessState.ExitCode()}
	if err := json.Unmarshal(stdout.Bytes(), &result); err != nil {
		t.Fatalf("%s (%v) printed no JSON: %v\n%s%s", cmd, runErr, err, &stdout, &stderr)
	}
	printed := stdout.String() + stderr.String()
	for _, secret := range []string{prism.Password, prism.APIKey, prism.ErrorMarker} {
		if strings.Contains(printed, secret) {
			t.Errorf("the command printed %q:\n%s", secret, printed)
		}
	}
	return result
}
