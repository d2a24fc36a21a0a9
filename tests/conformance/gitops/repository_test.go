// Package gitops runs topopatch on Git histories of examples/gitops, with the real git, kustomize,
// helm and sops. It needs no cluster.
package gitops

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
)

// repository is a clone of the example, with the branch main.
type repository struct {
	t   *testing.T
	dir string
	env []string
}

// ran is what a program did.
type ran struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// programs returns a folder with the named programs alone.
func programs(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := os.Getenv(strings.ToUpper(name))
		switch name {
		case "topopatch":
			path = os.Getenv("TOPOPATCH_BIN")
		case "git":
			path, _ = exec.LookPath(name)
		}
		if path == "" {
			t.Fatalf("%s is missing: run tests/conformance/run", name)
		}
		must(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return dir
}

func newRepository(t *testing.T) *repository {
	r := &repository{t: t, dir: filepath.Join(t.TempDir(), "fleet")}
	r.env = []string{"HOME=" + t.TempDir(), "PATH=" + programs(t, "topopatch", "git", "helm", "kustomize") + ":" + os.Getenv("PATH")}
	must(t, os.CopyFS(r.dir, os.DirFS(filepath.Join(harness.Root(), "examples/gitops"))))
	must(t, os.CopyFS(r.path("classes"), os.DirFS(filepath.Join(harness.Root(), "clusterclass/aws"))))
	r.git("init", "--initial-branch=main")
	r.git("remote", "add", "origin", "https://git.example.com/platform/fleet.git")
	r.commit()
	return r
}

func (r *repository) path(name string) string { return filepath.Join(r.dir, name) }

func (r *repository) run(program string, args ...string) ran {
	r.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.dir, r.env, &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	return ran{r.t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"}
	return r.run("git", append(identity, args...)...).exits(0).stdout
}

func (r *repository) commit() {
	r.git("add", "--all")
	r.git("commit", "--allow-empty", "--message", "Edit")
}

// topopatch splits its arguments at spaces.
func (r *repository) topopatch(args string) ran {
	r.t.Helper()
	return r.run(os.Getenv("TOPOPATCH_BIN"), strings.Fields(args)...)
}

func (r *repository) read(name string) string {
	text, err := os.ReadFile(r.path(name))
	must(r.t, err)
	return string(text)
}

func (r *repository) write(name, text string) {
	must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	must(r.t, os.WriteFile(r.path(name), []byte(text), 0o700))
}

func (r *repository) add(name, text string) { r.write(name, r.read(name)+text) }

// edit replaces the first from, which must be there.
func (r *repository) edit(name, from, to string) {
	r.t.Helper()
	text := r.read(name)
	if !strings.Contains(text, from) {
		r.t.Fatalf("%s has no %q", name, from)
	}
	r.write(name, strings.Replace(text, from, to, 1))
}

func (r *repository) remove(names ...string) {
	for _, name := range names {
		must(r.t, os.RemoveAll(r.path(name)))
	}
}

// line returns FILE:LINE for the first line that holds text.
func (r *repository) line(name, text string) string {
	before, _, found := strings.Cut(r.read(name), text)
	if !found {
		r.t.Fatalf("%s has no %q", name, text)
	}
	return fmt.Sprint(name, ":", strings.Count(before, "\n")+1)
}

// exits checks the exit code, and that each of parts was printed.
func (r ran) exits(code int, parts ...string) ran {
	r.t.Helper()
	printed := r.stdout + r.stderr
	if r.code != code {
		r.t.Fatalf("the exit code is %d, not %d:\n%s", r.code, code, printed)
	}
	harness.Contains(r.t, printed, parts...)
	return r
}

// verdicts returns each Cluster that changes, with its verdicts and how many machines are replaced or deleted.
func (r ran) verdicts() string {
	var report struct {
		Clusters []struct {
			Namespace, Name string
			Parts           []struct {
				Verdict  string
				Machines int
			}
		}
	}
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		r.t.Fatalf("%v:\n%s", err, r.stderr)
	}
	var lines []string
	for _, cluster := range report.Clusters {
		machines := map[string]int{}
		for _, part := range cluster.Parts {
			if part.Verdict != "unchanged" && part.Verdict != "updated" {
				machines[part.Verdict] += part.Machines
			}
		}
		for verdict, count := range machines {
			lines = append(lines, fmt.Sprint(cluster.Namespace, "/", cluster.Name, " ", verdict, " ", count))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// causes returns the places of all causes, each as FILE or FILE:LINE.
func (r ran) causes() (places []string) {
	var report struct {
		Groups []struct {
			Parts []struct {
				Changes []struct {
					Causes []struct {
						File string
						Line int
					}
				}
			}
		}
	}
	must(r.t, json.Unmarshal([]byte(r.stdout), &report))
	for _, group := range report.Groups {
		for _, part := range group.Parts {
			for _, change := range part.Changes {
				for _, cause := range change.Causes {
					places = append(places, strings.TrimSuffix(fmt.Sprint(cause.File, ":", cause.Line), ":0"))
				}
			}
		}
	}
	return places
}

// expect checks a report in JSON. Each of causes must be among its causes.
func (r ran) expect(verdicts string, causes ...string) {
	r.t.Helper()
	if got := r.verdicts(); got != verdicts {
		r.t.Errorf("the verdicts are %q, not %q:\n%s", got, verdicts, r.stderr)
	}
	for _, cause := range causes {
		if got := r.causes(); !slices.Contains(got, cause) {
			r.t.Errorf("no cause is at %s: %q", cause, got)
		}
	}
}

// check runs the one line of the manual, with JSON in place of Markdown.
func (r *repository) check(paths string) ran {
	r.t.Helper()
	return r.topopatch("diff --git main " + paths + " --fail-on roll --output json")
}

// each runs every case in a repository of its own.
func each(t *testing.T, cases map[string]func(r *repository)) {
	t.Parallel()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newRepository(t))
		})
	}
}
