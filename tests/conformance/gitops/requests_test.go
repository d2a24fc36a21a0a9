package gitops

import (
	"os"
	"strings"
	"testing"
)

const (
	base    = "clusters/base/cluster.yaml"
	prod    = "clusters/prod/cluster.yaml"
	staging = "clusters/staging/kustomization.yaml"
	secret  = "clusters/prod/registry.yaml"
	rules   = "clusters/prod/.sops.yaml"
	values  = "charts/edge/values.yaml"
)

func TestPullRequests(t *testing.T) {
	each(t, map[string]func(*repository){
		"no change": func(r *repository) {
			r.edit(base, "kind: Cluster\n", "kind: Cluster # the shop\r\n")
			for _, paths := range []string{"flux", "."} {
				r.topopatch("diff --deny-warnings --git main "+paths).exits(0, "No change in 4 Clusters.")
			}
		},
		"an upgrade in one overlay": func(r *repository) {
			r.edit(staging, "v1.33.6", "v1.34.3")
			r.check("flux").exits(1).expect("fleet/staging-shop replaced 5", r.line(staging, "v1.34.3"))
		},
		"a patch file": func(r *repository) {
			r.edit(prod, "m7i.2xlarge", "m7i.4xlarge")
			r.check("flux").exits(1).expect("fleet/prod-shop replaced 6", r.line(prod, "m7i.4xlarge"))
		},
		"a change to the base": func(r *repository) {
			r.edit(base, "m7i.xlarge", "c7i.xlarge")
			r.check(".").exits(1).expect("fleet/dev-shop replaced 3, fleet/prod-shop replaced 3, fleet/staging-shop replaced 3", r.line(base, "c7i"))
		},
		"a change to the base that overlays hide": func(r *repository) {
			r.edit(base, "v1.33.5", "v1.33.7")
			r.check("flux").exits(1).expect("fleet/prod-shop replaced 9", r.line(base, "v1.33.7"))
		},
		"a release's values": func(r *repository) {
			r.edit("flux/edge.yaml", "m7i.large", "c7i.large")
			r.check("flux").exits(1).expect("fleet/edge-1 replaced 2", r.line("flux/edge.yaml", "c7i"))
		},
		"a chart's values": func(r *repository) {
			r.edit(values, "v1.34.2", "v1.34.3")
			r.check("flux").exits(1).expect("fleet/edge-1 replaced 3", r.line(values, "v1.34.3"))
		},
		"a variable": func(r *repository) {
			r.edit("flux/settings.yaml", "v1.34.3", "v1.34.4")
			r.check("flux").exits(1).expect("fleet/dev-shop replaced 4", r.line("flux/settings.yaml", "v1.34.4"))
		},
		"a variable that goes": func(r *repository) {
			r.edit("flux/settings.yaml", "KUBERNETES_VERSION", "VERSION")
			r.check("flux").exits(2, "error[unset-env]: KUBERNETES_VERSION has no value", r.line("clusters/dev/kustomization.yaml", "${KUB"))
		},
		"a patch of Flux's": func(r *repository) {
			r.add("flux/staging.yaml", "  patches:\n  - target: {kind: Cluster, name: shop}\n    patch: |\n      - op: replace\n        path: /spec/topology/version\n        value: v1.33.9\n")
			r.check("flux").exits(1).expect("fleet/staging-shop replaced 5", r.line("flux/staging.yaml", "v1.33.9"))
		},
		"a renamed folder": func(r *repository) {
			r.git("mv", "clusters/staging", "clusters/stage")
			r.check("flux").exits(2, `the repository has no folder "./clusters/staging"`, "flux/staging.yaml:4")
			r.edit("flux/staging.yaml", "clusters/staging", "clusters/stage")
			r.check("flux").exits(0).expect("")
		},
		"a renamed Cluster": func(r *repository) {
			r.edit(staging, "staging-", "stage-")
			r.check("flux").exits(1).expect("fleet/stage-shop created 5, fleet/staging-shop deleted 5")
		},
		"a deleted folder": func(r *repository) {
			r.remove("clusters/prod", "flux/prod.yaml")
			r.check("flux").exits(1).expect("fleet/prod-shop deleted 9")
			r.check("classes clusters/prod").exits(1).expect("default/prod-shop deleted 9")
		},
		"a folder that nothing applies any more": func(r *repository) {
			r.remove("flux/prod.yaml")
			r.check(".").exits(1).expect("fleet/prod-shop deleted 9")
			r.remove("clusters/dev")
			r.write("all/kustomization.yaml", "resources: [../clusters/prod, ../clusters/staging]\n")
			r.commit()
			r.edit("all/kustomization.yaml", "../clusters/prod, ", "")
			r.check("classes all clusters").exits(1).expect("default/prod-shop deleted 9")
		},
		"a deleted class": func(r *repository) {
			r.remove("flux/classes.yaml")
			r.check("flux").exits(1, "the change would be refused", "topopatch-aws-v2")
		},
		"a broken overlay, and its repair": func(r *repository) {
			r.edit(prod, "variables/1", "variables/7")
			r.topopatch("diff --git main flux --output markdown").exits(2, "**Nothing was compared", "kustomize cannot build clusters/prod")
			r.commit()
			r.edit(prod, "variables/7", "variables/1")
			r.check("flux").exits(1, "source-changed", "kustomize cannot build main:clusters/prod", "the change may replace machines")
		},
		"a mistake in an overlay": func(r *repository) {
			r.edit(prod, "credentials:", "credential:")
			place := strings.Replace(r.line(prod, "credential:"), ":", ",line=", 1)
			r.topopatch("validate -f flux --output github").exits(1, "::error file="+place+",")
		},
		"an encrypted Secret": func(r *repository) {
			encrypt := func(more string) {
				r.write(secret, "apiVersion: v1\nkind: Secret\nmetadata: {name: registry}\nstringData: {username: shop, password: new"+more+"}\n")
				r.run(os.Getenv("SOPS"), "--config", rules, "encrypt", "--in-place", secret).exits(0)
			}
			encrypt("")
			r.check("flux").exits(0, "Secret prod-registry changes").expect("")
			r.topopatch("diff --git main flux --fail-on change").exits(1, "was not compared")
			encrypt(", ca.crt: pem")
			r.check("flux").exits(1).expect("fleet/prod-shop replaced 9")
		},
		"an encrypted Cluster": func(r *repository) {
			_, recipient, _ := strings.Cut(r.read(rules), "age: ")
			r.run(os.Getenv("SOPS"), "encrypt", "--in-place", "--age", strings.TrimSpace(recipient), base).exits(0)
			r.topopatch("validate -f classes "+base).exits(2, "is encrypted with SOPS")
		},
	})
}

func TestRevisions(t *testing.T) {
	each(t, map[string]func(*repository){
		"two revisions, with the checkout left alone": func(r *repository) {
			r.git("switch", "--create", "upgrade")
			r.edit(staging, "v1.33.6", "v1.34.3")
			r.commit()
			r.git("switch", "main")
			r.edit(values, "v1.34.2", "v1.34.3")
			r.commit()
			r.edit(prod, "value: 6", "value: [")
			index := r.read(".git/index")
			r.topopatch("diff --git main...upgrade flux -o json").exits(0).expect("fleet/staging-shop replaced 5", staging+":14")
			r.topopatch("diff --git upgrade..main flux").exits(1, "cannot go back from v1.34.3 to v1.33.6", "edge-1")
			if r.read(".git/index") != index || r.git("status", "--short") != " M "+prod+"\n" {
				r.t.Error("the checkout has changed")
			}
		},
		"each side has its own files of variables and values": func(r *repository) {
			r.write("dev.env", "KUBERNETES_VERSION=v1.34.2\n")
			r.write("site.yaml", "workers: 4\n")
			r.commit()
			r.write("dev.env", "KUBERNETES_VERSION=v1.34.3\n")
			r.write("site.yaml", "workers: 4\ninstanceType: c7i.large\n")
			r.check("classes clusters/dev --env-file dev.env").exits(1).expect("default/dev-shop replaced 5")
			r.check("classes charts/edge --values site.yaml").exits(1).expect("default/release-name replaced 4", "site.yaml:2")
			r.check("classes clusters/prod --values site.yaml").exits(2, "values-not-used")
		},
		"a class that -f names is compared too": func(r *repository) {
			r.edit("classes/clusterclass.yaml", "name: topopatch-aws-v2\n", "name: other\n")
			r.check("clusters/prod -f classes").exits(1, "the change would be refused")
		},
		"from a subfolder": func(r *repository) {
			r.edit(base, "v1.33.5", "v1.33.7")
			place := r.line(base, "v1.33.7")
			r.dir = r.path("flux")
			r.check(".").exits(1).expect("fleet/prod-shop replaced 9", "../"+place)
		},
		"mistakes": func(r *repository) {
			r.topopatch("diff --git mian flux").exits(2, `this clone has no revision "mian"`)
			r.topopatch("diff --git main flxu").exits(2, "neither side has flxu")
			r.topopatch("diff --git main /").exits(2, "one Git repository")
		},
		"a clone inside the repository": func(r *repository) {
			r.git("clone", newRepository(r.t).dir, "fleet")
			r.edit("fleet/"+prod, "m7i.2xlarge", "m7i.4xlarge")
			r.check("fleet/classes fleet/clusters/prod").exits(1).expect("default/prod-shop replaced 6")
		},
		"a submodule": func(r *repository) {
			inner := newRepository(r.t)
			r.git("submodule", "add", inner.dir, "vendor")
			r.commit()
			r.edit("vendor/"+prod, "m7i.2xlarge", "m7i.4xlarge")
			r.check("classes vendor/clusters/prod").exits(1).expect("default/prod-shop replaced 6")
			r.git("submodule", "deinit", "--force", "vendor")
			r.check("classes vendor").exits(2, "the submodule vendor is not checked out")
		},
	})
}

func TestFolders(t *testing.T) {
	each(t, map[string]func(*repository){
		"overlays are built, and their base is not": func(r *repository) {
			r.remove("clusters/dev")
			r.commit()
			r.topopatch("diff --git main classes clusters").exits(0, "No change in 2 Clusters.")
			r.topopatch("render -f classes "+staging).exits(0, "name: staging-shop")
			r.topopatch("explain -f classes clusters/prod -- AWSMachineTemplate/web instanceType").exits(0, r.line(prod, "m7i.2xlarge"))
		},
		"one build with several overlays": func(r *repository) {
			r.write("clusters/kustomization.yaml", "resources: [staging, twin]\n")
			r.write("clusters/twin/kustomization.yaml", strings.Replace(r.read(staging), "staging-", "twin-", 1))
			r.edit("clusters/twin/kustomization.yaml", "v1.33.6", "v1.34.3")
			r.commit()
			r.edit(staging, "v1.33.6", "v1.34.3")
			r.check("classes clusters").exits(1).expect("default/staging-shop replaced 5", r.line(staging, "v1.34.3"))
		},
		"the last Cluster of a kustomization": func(r *repository) {
			r.write(staging, "resources:\n")
			r.check("flux").exits(1).expect("fleet/staging-shop deleted 5")
		},
		"a value whose line cannot be told": func(r *repository) {
			r.edit("charts/edge/templates/cluster.yaml", "{{ .Values.instanceType }}", `{{ .Values.instanceType | replace "m7" "c7" }}`)
			r.check("classes charts/edge").exits(1).expect("default/release-name replaced 1", values)
		},
		"a chart that asks for Cluster API, with a dependency that Git ignores": func(r *repository) {
			const template = "charts/edge/templates/cluster.yaml"
			r.write("charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0, type: library}\n")
			r.write("charts/lib/templates/_type.tpl", `{{ define "type" }}m7i.large{{ end }}`)
			r.add("charts/edge/Chart.yaml", "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]\n")
			r.edit(template, ".Values.instanceType", `include "type" .`)
			r.write(template, `{{ if .Capabilities.APIVersions.Has "cluster.x-k8s.io/v1beta2" }}`+"\n"+r.read(template)+"{{ end }}")
			r.write(".gitignore", "*.tgz\n")
			r.commit()
			r.edit("charts/lib/templates/_type.tpl", "m7i", "c7i")
			r.run(os.Getenv("HELM"), "dependency", "build", "--skip-refresh", "charts/edge").exits(0)
			r.check("flux").exits(1).expect("fleet/edge-1 replaced 2")
		},
		"files that are no manifests": func(r *repository) {
			r.write("tools/renovate.json", "{\n  // a comment\n  \"extends\": [,]\n}\n")
			r.write("tools/Chart.yaml", "apiVersion: v2\nname: stray\n")
			r.write("charts/other/Chart.yaml", "apiVersion: v2\nname: other\nversion: 1.0.0\n")
			r.write("charts/other/templates/a.yaml", `{{ required "set a name" .Values.name }}`)
			r.topopatch("validate -f .").exits(0, "skipped ./tools/renovate.json", "skipped ./tools/Chart.yaml", "the chart charts/other", "set a name")
		},
		"kubectl stands in for kustomize, and a missing program is named": func(r *repository) {
			for missing, present := range map[string][]string{"git": {"helm", "kustomize"}, "helm": {"git", "kubectl"}, "kustomize": {"git", "helm"}} {
				r.env = append(r.env, "PATH="+programs(r.t, present...))
				r.check("flux").exits(2, "needs "+missing+", which is not on the PATH")
			}
			r.env = append(r.env, "PATH="+programs(r.t, "git", "helm", "kubectl"))
			r.edit(staging, "v1.33.6", "v1.34.3")
			r.check("flux").exits(1).expect("fleet/staging-shop replaced 5")
		},
		"files as people save them": func(r *repository) {
			for _, name := range []string{staging, "clusters/dev/kustomization.yaml", "flux/dev.yaml", "flux/settings.yaml", values} {
				r.write(name, "\ufeff"+strings.ReplaceAll(r.read(name), "\n", "\r\n"))
			}
			r.topopatch("diff --git main flux").exits(0, "No change in 4 Clusters.")
		},
	})
}
