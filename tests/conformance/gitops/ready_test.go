package gitops

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
)

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
}

// github is a mock of the comments of pull request 7. The token "read" may not write.
type github struct {
	sync.Mutex

	comments []comment
}

func (g *github) post(login, body string) {
	c := comment{ID: len(g.comments), Body: body}
	c.User.Login = login
	g.comments = append(g.comments, c)
}

func (g *github) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	g.Lock()
	defer g.Unlock()
	var sent comment
	path := strings.TrimPrefix(request.URL.Path, "/repos/platform/fleet/issues/")
	id, err := strconv.Atoi(strings.TrimPrefix(path, "comments/"))
	switch {
	case request.Method == http.MethodGet && path == "7/comments":
		page, _ := strconv.Atoi(request.FormValue("page"))
		size, _ := strconv.Atoi(request.FormValue("per_page"))
		_ = json.NewEncoder(w).Encode(append([]comment{}, g.comments[min((page-1)*size, len(g.comments)):min(page*size, len(g.comments))]...))
	case request.Header.Get("Authorization") != "Bearer write" || json.NewDecoder(request.Body).Decode(&sent) != nil:
		w.WriteHeader(http.StatusForbidden)
	case request.Method == http.MethodPost && path == "7/comments":
		g.post("github-actions[bot]", sent.Body)
	case request.Method == http.MethodPatch && err == nil:
		g.comments[id].Body = sent.Body
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// action runs the last step of action.yml as a runner would, on a merged pull request.
func (r *repository) action(api, token string) ran {
	r.t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Env map[string]string
				Run string
			}
		}
	}
	must(r.t, yaml.Unmarshal(harness.ReadFile(r.t, "action.yml"), &action))
	known := map[string]string{"github.event.pull_request.number": "7"}
	for name, input := range action.Inputs {
		known["inputs."+name] = input.Default
	}
	known["inputs.paths"], known["inputs.token"] = "flux\n  classes\n", token
	step := action.Runs.Steps[len(action.Runs.Steps)-1]
	for name, expression := range step.Env {
		value, isKnown := known[strings.Trim(expression, "${} ")]
		if !isKnown {
			r.t.Fatalf("action.yml has an unknown %s", expression)
		}
		r.env = append(r.env, name+"="+value)
	}
	r.write("../summary", "")
	r.env = append(r.env, "GITHUB_ACTION_PATH="+harness.Root(), "GITHUB_API_URL="+api, "GITHUB_REPOSITORY=platform/fleet", "GITHUB_STEP_SUMMARY="+r.path("../summary"))
	r.commit()
	return r.run("bash", "-e", "-c", step.Run)
}

func TestTheActionKeepsOneComment(t *testing.T) {
	t.Parallel()
	r, api := newRepository(t), &github{}
	server := httptest.NewServer(api)
	defer server.Close()
	for i := range 120 {
		api.post("reviewer", fmt.Sprint("comment ", i))
	}
	expect := func(count int, text string) {
		t.Helper()
		api.Lock()
		defer api.Unlock()
		if len(api.comments) != count {
			t.Fatalf("there are %d comments, not %d", len(api.comments), count)
		}
		harness.Contains(t, api.comments[120].Body, text)
	}

	r.edit(staging, "v1.33.6", "v1.34.3")
	r.action(server.URL, "write").exits(1)
	expect(121, "5 machines replaced")

	api.Lock()
	copied := api.comments[120].Body
	api.comments[0].Body = copied
	api.Unlock()
	r.action(server.URL, "write").exits(0)
	expect(121, "No change in 4 Clusters")
	if api.comments[0].Body != copied {
		t.Error("it has edited a comment of someone else's")
	}

	r.edit(prod, "m7i.2xlarge", "m7i.4xlarge")
	r.action(server.URL, "read").exits(1, "::warning::")
	expect(121, "No change in 4 Clusters")
	harness.Contains(t, r.read("../summary"), "6 machines replaced")

	r.edit(prod, "variables/1", "variables/7")
	r.action(server.URL, "write").exits(2)
	expect(121, "Nothing was compared")
}

func TestThePreCommitHooksStopAMistake(t *testing.T) {
	t.Parallel()
	var hooks []struct {
		Entry string
		Args  []string
	}
	must(t, yaml.Unmarshal(harness.ReadFile(t, ".pre-commit-hooks.yaml"), &hooks))
	if len(hooks) == 0 {
		t.Fatal("there is no hook")
	}
	for _, hook := range hooks {
		r, args := newRepository(t), strings.TrimPrefix(hook.Entry, "topopatch")+" "+strings.Join(hook.Args, " ")
		r.topopatch(args).exits(0)
		r.edit(base, "region:", "regoin:")
		r.topopatch(args).exits(1, r.line(base, "regoin"))
	}
}

func TestTheGitLabJobOfTheManual(t *testing.T) {
	t.Parallel()
	page := string(harness.ReadFile(t, filepath.Join("docs", "how-to", "check-a-pull-request.md")))
	block := regexp.MustCompile("(?s)```yaml\n(# .gitlab-ci.yml.*?)```").FindStringSubmatch(page)
	if block == nil {
		t.Fatal("the page has no GitLab job")
	}
	var jobs map[string]struct{ Script []string }
	must(t, yaml.Unmarshal([]byte(block[1]), &jobs))
	r := newRepository(t)
	r.git("remote", "set-url", "origin", r.dir)
	r.env = append(r.env, "CI_MERGE_REQUEST_DIFF_BASE_SHA="+strings.TrimSpace(r.git("rev-parse", "HEAD")))
	r.edit(staging, "v1.33.6", "v1.34.3")
	r.commit()
	r.run("bash", "-e", "-c", strings.Join(jobs["topopatch"].Script, "\n")).exits(1)
	harness.Contains(t, r.read("diff.md"), "5 machines replaced")
}
