package chart

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
)

func TestLint(t *testing.T) {
	must(helm.Run("lint", "--strict", helm.Chart(), helm.Image))(t)
	must(helm.Run("lint", "--strict", helm.Chart(), helm.Image, everything))(t)
}

func TestTheChartHasTheBinarysVersion(t *testing.T) {
	chart := must(object.ReadFile(filepath.Join(helm.Chart(), "Chart.yaml")))(t)[0]
	for _, field := range []string{"version", "appVersion"} {
		if got, want := chart.Text(field), version(t); got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
}

func version(t *testing.T) string {
	return strings.Fields(string(must(harness.Topopatch("--version").Output())(t)))[1]
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"image.repository=":                        "set image.repository",
		"image.repository=example.com/topopatch:1": "repository",
		"replicaCount=3":                           "replicaCount",
		"replicas=0":                               "replicas",
		"namespaceSelector.team=blue":              "team",
		"extensionConfig.settings.skipp=x":         "skipp",
		"clusterClasses.providers={vsphere}":       "nutanix",
		"tls.existingSecret=own":                   "--set-file tls.caBundle=ca.crt",
		"tls.caBundle=-----BEGIN CERTIFICATE-----": "goes with tls.existingSecret",
		"tls.issuerRef.kind=ClusterIssuer":         "name",
		"preflight.hosts={prism.example.com}":      "hosts",

		"webhook.enabled=false,preflight.hosts={prism.example.com:9440}":     "need webhook.enabled",
		"webhook.enabled=false,tls.existingSecret=own,tls.issuerRef.name=ca": "either tls.existingSecret or tls.issuerRef",
		"webhook.enabled=false,tls.existingSecret=own,render.enabled=true":   "set render.existingSecret too",
	} {
		_, err := helm.Template(namespace, "--set="+values)
		// The first line repeats the command.
		_, message, _ := strings.Cut(fmt.Sprint(err), "\n")
		harness.Contains(t, message, want)
	}
}

func TestValuesReachTheirObjects(t *testing.T) {
	const container = "spec.template.spec.containers[manager]"
	digest := "sha256:" + strings.Repeat("0", 64)
	for _, c := range []struct{ flag, kind, path, want string }{
		{"--set=image.repository=localhost:5000/topopatch,image.tag=v2", "Deployment", container + ".image", "localhost:5000/topopatch:v2"},
		{"--set=image.tag=v2,image.digest=" + digest, "Deployment", container + ".image", "registry.example.com/topopatch@" + digest},
		{"--set=podSecurityContext.runAsUser=null,podSecurityContext.runAsGroup=null", "Deployment", "spec.template.spec.securityContext", "{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"},
		{`--set=podLabels.app\.kubernetes\.io/name=other`, "Deployment", "spec.template.metadata.labels[app.kubernetes.io/name]", "topopatch"},
		{"--set=tls.issuerRef.kind=ClusterIssuer,tls.issuerRef.name=internal", "Certificate", "spec.issuerRef", "{kind: ClusterIssuer, name: internal}"},
		{"--set=namespaceSelector.matchLabels.team=blue", "ExtensionConfig", "spec.namespaceSelector", "{matchLabels: {team: blue}}"},
		{"--set=extensionConfig.settings.skip=audit-policy", "ExtensionConfig", "spec.settings", "{skip: audit-policy}"},
		{"--api-versions=runtime.cluster.x-k8s.io/v1alpha1", "ExtensionConfig", "apiVersion", "runtime.cluster.x-k8s.io/v1alpha1"},
	} {
		harness.Equal(t, harness.One(t, must(helm.Template(namespace, c.flag))(t), c.kind), c.path, c.want)
	}
}

func TestPreflightIsOffUntilAHostIsListed(t *testing.T) {
	render := func(flag string) string { return fmt.Sprint(must(helm.Template(namespace, flag))(t)) }
	if strings.Contains(render("--set=networkPolicy.enabled=true"), "preflight") {
		t.Error("the chart mentions preflight by default")
	}
	harness.Contains(t, render("--set=networkPolicy.enabled=true,preflight.hosts={prism.example.com:9440},preflight.insecureHosts={hub.example.com:5000}"),
		"--preflight-host=prism.example.com:9440", "--preflight-insecure-host=hub.example.com:5000",
		"failurePolicy:Ignore matchConditions:[map[expression:!object.?spec.?paused", "port:9440", "port:5000", "timeoutSeconds:15")
}

func TestAClientCAIsMountedWhereTheFlagLooks(t *testing.T) {
	storeCertificate(t, "callers", "caller")
	runHelm(t, "install", "topopatch", helm.Chart(), helm.Image, "--set=extensionConfig.enabled=false,tls.clientCASecret=callers")
	t.Cleanup(func() { runHelm(t, "uninstall", "topopatch") })
	issueCertificates(t)
	harness.Contains(t, startPod(t, "topopatch", binary).metrics(t), `certificate="client-ca"`)
}

// A package cannot follow the link to clusterclass/, so it has to hold the files.
func TestThePackageHoldsTheShippedClassesUnchanged(t *testing.T) {
	dir := t.TempDir()
	must(helm.Run("package", helm.Chart(), "--destination", dir))(t)
	archive := filepath.Join(dir, "topopatch-"+version(t)+".tgz")
	for _, folder := range must(filepath.Glob(filepath.Join(harness.Root(), "clusterclass/*")))(t) {
		stream := must(helm.Run("template", archive, helm.Image, "--show-only=templates/clusterclasses.yaml",
			"--set=clusterClasses.namespaces={a,b},clusterClasses.providers={"+filepath.Base(folder)+"}"))(t)
		got, want := map[string]object.Object{}, map[string]object.Object{}
		for _, o := range harness.Parse(t, string(stream)) {
			got[o.Text("metadata.namespace")+"/"+o.ID()] = o
		}
		for _, namespace := range []string{"a", "b"} {
			for _, o := range must(object.ReadFile(filepath.Join(folder, "clusterclass.yaml")))(t) {
				o.Set("metadata.namespace", namespace)
				o.Set("metadata.annotations[helm.sh/resource-policy]", "keep")
				want[namespace+"/"+o.ID()] = o
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", folder, diff)
		}
	}
}
