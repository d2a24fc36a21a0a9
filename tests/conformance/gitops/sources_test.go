package gitops

import (
	"strings"
	"testing"
)

const remoteRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: more
  namespace: flux-system
spec:
  chart:
    spec: {chart: clusters, version: 1.0.0, sourceRef: {kind: HelmRepository, name: vendor}}
  valuesFrom: [{kind: ConfigMap, name: settings, valuesKey: KUBERNETES_VERSION, targetPath: version}]
`

func application(name, source string) string {
	return `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: ` + name + `, namespace: argocd}
spec:
  destination: {namespace: fleet}
  source:
    repoURL: git@git.example.com:platform/fleet.git
    targetRevision: HEAD
    ` + strings.ReplaceAll(source, "\n", "\n    ") + "\n"
}

func TestSourcesThatCannotBeFollowed(t *testing.T) {
	each(t, map[string]func(*repository){
		"a remote chart": func(r *repository) {
			r.write("flux/more.yaml", remoteRelease)
			r.check("flux").exits(1, "HelmRelease flux-system/more is added", "HelmRepository vendor")
			r.commit()
			got := r.topopatch("diff --git main flux --fail-on roll").exits(0, "source-not-followed", "1 source of manifests could not be read")
			if strings.Contains(got.stdout, "No change") {
				r.t.Error(got.stdout)
			}
			r.edit("flux/more.yaml", "1.0.0", "1.1.0")
			r.check("flux").exits(1, "HelmRelease flux-system/more changes")
			r.check("flux --allow source-changed").exits(0)
			// A pull request cannot vouch for itself.
			r.edit("flux/more.yaml", "  name: more\n", "  name: more\n  annotations: {topopatch.io/allow: source-changed}\n")
			r.check("flux").exits(1)
			r.commit()
			r.edit("flux/more.yaml", "1.1.0", "1.2.0")
			r.topopatch("diff --git main flux --fail-on roll").exits(0, "No change")
		},
		"its values, and its removal": func(r *repository) {
			r.write("flux/more.yaml", remoteRelease)
			r.commit()
			r.add("flux/settings.yaml", "  OTHER: x\n")
			r.check("flux").exits(1, "HelmRelease flux-system/more changes")
			r.remove("flux/more.yaml")
			r.check("flux").exits(1, "HelmRelease flux-system/more is removed")
		},
		"another branch": func(r *repository) {
			r.edit("flux/source.yaml", "branch: main", "branch: next")
			r.check("flux").exits(1, "a different source or destination")
		},
		"what is applied otherwise than the build shows": func(r *repository) {
			for name, text := range map[string]string{
				".sourceignore":  "flux/prod.yaml\n",
				"flux/prod.yaml": r.read("flux/prod.yaml") + "  kubeConfig: {secretRef: {name: other}}\n",
				"flux/edge.yaml": r.read("flux/edge.yaml") + "  valuesFrom: [{kind: ConfigMap, name: elsewhere}]\n",
			} {
				r.write(name, text)
				r.check("flux").exits(1, "a different source or destination")
				r.commit()
			}
		},
		"one of two objects that apply a folder": func(r *repository) {
			r.write("flux/twin.yaml", strings.Replace(r.read("flux/prod.yaml"), "name: prod", "name: twin", 1))
			r.commit()
			r.remove("flux/twin.yaml")
			r.check("flux").exits(1, "the folder clusters/prod is removed")
		},
		"files of values in place of the chart's own": func(r *repository) {
			r.write("site.yaml", "workers: 3\n")
			r.edit("flux/edge.yaml", "reconcileStrategy: Revision", "valuesFiles: [./site.yaml]")
			r.topopatch("validate -f flux").exits(0, "leave out the chart's values.yaml")
			r.edit("flux/edge.yaml", "[./site.yaml]", "[./charts/edge/values.yaml, ./site.yaml]")
			if got := r.topopatch("validate -f flux").exits(0); strings.Contains(got.stderr, "leave out") {
				r.t.Error(got.stderr)
			}
		},
		"another repository, and a tag": func(r *repository) {
			r.edit("flux/source.yaml", "branch: main", "tag: v1")
			r.topopatch("validate -f flux classes").exits(0, "is pinned to a tag or a commit")
			r.edit("flux/source.yaml", "tag: v1", "branch: main")
			r.edit("flux/source.yaml", "platform/fleet", "platform/apps")
			r.topopatch("validate -f flux classes").exits(0, "it points to another repository")
		},
		"variables that only the management cluster has": func(r *repository) {
			r.remove("flux/settings.yaml")
			r.topopatch("validate -f flux").exits(2, "ConfigMap settings is not in the input", "KUBERNETES_VERSION has no value")
			r.write("site.env", "KUBERNETES_VERSION=v1.34.9\nWORKER_COUNT=7\n")
			got := r.topopatch("render -f flux --env-file site.env").exits(0, "version: v1.34.9")
			if strings.Contains(got.stdout, "replicas: 7") {
				r.t.Error("the command line has replaced a variable of Flux's")
			}
		},
		"a variable that is encrypted": func(r *repository) {
			r.add("flux/settings.yaml", "sops: {version: 3.13.1}\n")
			r.edit("flux/settings.yaml", "v1.34.3", "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]")
			r.topopatch("validate -f flux").exits(2, "needs KUBERNETES_VERSION, whose value is encrypted with SOPS")
			r.write("site.env", "KUBERNETES_VERSION=v1.34.3\n")
			r.commit()
			r.check("flux --env-file site.env").exits(0)
			r.edit("flux/settings.yaml", "data:AAAA", "data:BBBB")
			r.check("flux --env-file site.env").exits(1, "the value that you gave is used instead")
		},
		"pointers without end": func(r *repository) {
			r.write("charts/edge/templates/next.yaml", strings.Replace(r.read("flux/edge.yaml"), "workers: 2", "workers: {{ add1 .Values.workers }}", 1))
			r.topopatch("validate -f flux").exits(2, "point to each other in a cycle")
		},
	})
}

func TestArgoCD(t *testing.T) {
	withApplications := func(r *repository) {
		r.remove("flux", "clusters/dev")
		r.write("charts/edge/north.yaml", "workers: 3\n")
		r.write("argo/all.yaml", application("classes", "path: classes")+
			application("prod", "path: clusters/prod")+
			application("staging", "path: clusters/staging\nkustomize:\n  nameSuffix: -eu")+
			application("north", "path: charts/edge\nhelm:\n  valueFiles: [north.yaml]\n  parameters:\n  - {name: instanceType, value: m7i.large}"))
		r.commit()
	}
	each(t, map[string]func(*repository){
		"an overlay, a parameter and a file of values": func(r *repository) {
			withApplications(r)
			r.topopatch("diff --git main .").exits(0, "No change in 3 Clusters.")
			r.edit(staging, "v1.33.6", "v1.34.3")
			r.edit("argo/all.yaml", "m7i.large", "c7i.large")
			r.add("charts/edge/north.yaml", "version: v1.34.4\n")
			r.check("argo").exits(1).expect("fleet/north replaced 4, fleet/staging-shop-eu replaced 5",
				r.line(staging, "v1.34.3"), r.line("argo/all.yaml", "c7i"), "charts/edge/north.yaml:2")
		},
		"a folder's file that is left out": func(r *repository) {
			withApplications(r)
			r.write("plain/deep/one.yaml", r.read(base))
			r.add("argo/all.yaml", application("plain", "path: plain\ndirectory: {recurse: true}"))
			r.commit()
			r.edit("argo/all.yaml", "recurse: true", "recurse: true, exclude: '{a,deep}/*'")
			r.check("argo").exits(1).expect("fleet/shop deleted 5")
		},
		"what only Argo CD can build": func(r *repository) {
			withApplications(r)
			r.edit("argo/all.yaml", "HEAD\n    path: clusters/prod", "v1.2.0\n    path: clusters/prod")
			r.add("argo/all.yaml", application("own", "path: clusters/base\nplugin: {name: cue}")+
				"---\n{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: all}, spec: {}}\n")
			r.check("argo").exits(1, "pinned to the revision v1.2.0", "a plugin of Argo CD builds it", "ApplicationSet default/all is added")
			r.write("argo/sites/a.yaml", "size: 1\n")
			r.commit()
			r.write("argo/sites/a.yaml", "size: 2\n")
			r.write("clusters/staging/.argocd-source.yaml", "kustomize: {nameSuffix: -us}\n")
			r.check("argo").exits(1, "ApplicationSet default/all changes", "Application argocd/staging changes")
		},
	})
}
