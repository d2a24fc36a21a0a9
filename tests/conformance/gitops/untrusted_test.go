package gitops

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

const canary = "canary-4711"

// outside writes a manifest beside the repository, as ../outside/leak.yaml.
func (r *repository) outside() {
	r.write("../outside/leak.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+canary+"}}\n")
	r.write("../outside/kustomization.yaml", "resources: [leak.yaml]\n")
}

func (r *repository) isRefused(args, trust string) {
	r.t.Helper()
	got := r.topopatch(args).exits(2, "error[not-trusted]", "--trust "+trust)
	if strings.Contains(got.stdout+got.stderr, canary) {
		r.t.Errorf("it has read outside the repository:\n%s%s", got.stdout, got.stderr)
	}
}

func (r *repository) hasNotRun() {
	r.t.Helper()
	if _, err := os.Stat(r.path("../ran")); err == nil {
		r.t.Fatal("a program of the repository's has run")
	}
}

func TestAPullRequestIsNotTrusted(t *testing.T) {
	const check = "diff --git main classes clusters/staging"
	each(t, map[string]func(*repository){
		"a kustomization that leaves the repository": func(r *repository) {
			r.outside()
			original := r.read(staging)
			must(r.t, os.Symlink("../../../outside", r.path("clusters/staging/link")))
			for _, field := range []string{
				"components: [../../../outside]", "Crds: [link/leak.yaml]", "bases: [link]", "openapi: {path: " + r.path("../outside/leak.yaml") + "}",
				"configMapGenerator: [{name: a, files: [key=../../.git/config]}]", "secretGenerator: [{name: a, envs: [link/leak.yaml]}]",
				"replacements: [{path: link/leak.yaml}]", "patchesStrategicMerge: [link/leak.yaml]",
				`transformers: ["{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: link/leak.yaml}"]`,
			} {
				r.write(staging, original+field+"\n")
				r.isRefused(check, "outside")
			}
			r.write(staging, original+"bases: [link]\n")
			r.topopatch(check + " --trust outside").exits(0)
		},
		"links in a folder, a chart and a path": func(r *repository) {
			r.outside()
			for link, args := range map[string]string{
				"classes/leak.yaml": "validate -f classes", "charts/edge/files": "diff --git main flux",
				"extra": "diff --git main flux extra", "site.env": "diff --git main flux --env-file site.env",
			} {
				must(r.t, os.Symlink(r.path("../outside"), r.path(link)))
				r.isRefused(args, "outside")
				r.remove(link)
			}
		},
		"a remote resource": func(r *repository) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				fmt.Fprintln(w, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: remote}")
			}))
			defer server.Close()
			r.add(staging, "bases: ["+server.URL+"/a.yaml]\n")
			// A folder of that name must not make it look local.
			r.write("clusters/staging/"+server.URL+"/a.yaml", "")
			r.isRefused(check, "remote")
			r.write("charts/edge/values.schema.json", `{"$ref": "`+server.URL+`/schema.json"}`)
			r.topopatch("validate -f classes charts/edge").exits(0)
			if requests.Load() > 0 {
				r.t.Fatal("something was fetched")
			}
			r.topopatch(check + " --trust remote").exits(0)
			if requests.Load() == 0 {
				r.t.Error("nothing was fetched")
			}
		},
		"a plugin": func(r *repository) {
			r.write("clusters/staging/plugin.sh", "#!/bin/sh\ntouch "+r.path("../ran")+"\ncat\n")
			r.write("clusters/staging/plugin.yaml", "apiVersion: example.com/v1\nkind: Own\nmetadata:\n  name: a\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: ./plugin.sh}'\n")
			original := r.read(staging)
			for _, field := range []string{"helmCharts: [{name: edge}]", "transformers: [plugin.yaml]"} {
				r.write(staging, original+field+"\n")
				r.isRefused(check, "plugins")
			}
			r.hasNotRun()
			r.topopatch(check + " --trust plugins").exits(0)
			r.read("../ran")
		},
		"hooks and filters": func(r *repository) {
			r.write(".gitattributes", "* filter=own\n")
			r.commit()
			script := "#!/bin/sh\ntouch " + r.path("../ran") + "\ncat\n"
			for _, hook := range []string{"post-checkout", "post-index-change", "reference-transaction"} {
				r.write(".git/hooks/"+hook, script)
			}
			r.add(".git/config", "[filter \"own\"]\nsmudge = .git/hooks/post-checkout\n[core]\nfsmonitor = .git/hooks/post-checkout\n")
			r.topopatch(check).exits(0)
			r.hasNotRun()
		},
		"names that look like options": func(r *repository) {
			r.topopatch("diff --git=--output=../ran flux").exits(2, "cannot start with a dash")
			r.topopatch("diff --git=main..--output=../ran flux").exits(2, "cannot start with a dash")
			r.git("mv", "--", "clusters/staging", "clusters/--output=ran")
			r.edit("flux/staging.yaml", "clusters/staging", "clusters/--output=ran")
			r.check("flux").exits(0).expect("")
			r.edit("flux/edge.yaml", "releaseName: edge-1", "releaseName: --output-dir="+r.path("../ran"))
			r.check("flux").exits(2, "helm cannot build charts/edge")
			r.hasNotRun()
		},
		"a field that hides behind a comment": func(r *repository) {
			r.outside()
			original := r.read(staging)
			for _, lineBreak := range []string{"\u0085", "\u2028", "\u2029"} {
				r.write(staging, original+"# note"+lineBreak+"bases: [../../../outside]\n")
				r.topopatch(check).exits(2, "which only some programs treat as a line break")
			}
		},
		"kustomizations that include each other": func(r *repository) {
			r.add("clusters/base/kustomization.yaml", "- ../staging\n")
			r.topopatch("validate -f classes clusters").exits(2, "includes itself")
		},
	})
}
