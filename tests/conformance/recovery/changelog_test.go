package recovery

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"topopatch/tests/conformance/internal/harness"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// procedure runs the commands of the changelog's upgrade steps in a shell, as a user would.
type procedure struct {
	t *testing.T
	// dir is the shell's working directory, and home has its programs and its kubeconfig.
	dir, home string
	// remaining has the changelog's commands, starting with the one that ran last.
	remaining []string
}

func newProcedure(t *testing.T) *procedure {
	p := &procedure{t: t, dir: t.TempDir(), home: t.TempDir()}
	check(t, os.Symlink(os.Getenv("TOPOPATCH_BIN"), filepath.Join(p.home, "topopatch")))
	check(t, os.Symlink(os.Getenv("KUBECTL"), filepath.Join(p.home, "kubectl")))
	for _, block := range shellBlock.FindAllStringSubmatch(string(harness.ReadFile(t, "CHANGELOG.md")), -1) {
		for line := range strings.Lines(block[1]) {
			p.remaining = append(p.remaining, strings.TrimSpace(line))
		}
	}
	return p
}

// use makes a namespace the current one for the commands that follow.
func (p *procedure) use(ns *harness.Namespace) {
	p.t.Helper()
	config, err := clientcmd.LoadFromFile(harness.Server.Kubeconfig)
	check(p.t, err)
	config.Contexts[config.CurrentContext].Namespace = ns.Name
	check(p.t, clientcmd.WriteToFile(*config, filepath.Join(p.home, "kubeconfig")))
}

// run runs a command, checks its exit code and returns all that it printed. The changelog must have
// the command on a line of its own, and no earlier than the previous command.
func (p *procedure) run(exitCode int, command string) string {
	p.t.Helper()
	i := slices.Index(p.remaining, command)
	if i < 0 {
		p.t.Fatalf("CHANGELOG.md does not have the command %q at this point of its steps", command)
	}
	p.remaining = p.remaining[i:]

	cmd := exec.CommandContext(p.t.Context(), "bash", "-o", "pipefail", "-c", command)
	cmd.Dir = p.dir
	cmd.Env = []string{
		"HOME=" + p.home,
		"PATH=" + p.home + string(os.PathListSeparator) + os.Getenv("PATH"),
		"KUBECONFIG=" + filepath.Join(p.home, "kubeconfig"),
	}
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode {
		p.t.Fatalf("%s: want the exit code %d, got %v:\n%s", command, exitCode, err, printed)
	}
	p.t.Logf("$ %s\n%s", command, printed)
	return string(printed)
}

// copyIn copies a folder into the working directory.
func (p *procedure) copyIn(from, to string) {
	p.t.Helper()
	check(p.t, os.CopyFS(filepath.Join(p.dir, to), os.DirFS(from)))
}

func (p *procedure) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	check(p.t, err)
	return string(content)
}

func (p *procedure) write(name, content string) {
	p.t.Helper()
	check(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
}
