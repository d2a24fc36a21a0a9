package chart

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// pod is the real binary, run as a Deployment in the API server says.
type pod struct {
	*process.Process
	labels labels.Set
	// ports has the address that each named port has been moved to.
	ports map[string]string
	grace time.Duration
}

// startPod stands in for the kubelet. It changes only addresses and the paths of volumes, and gives
// the token as a kubeconfig. It returns once both probes pass, and the Pod is in its Services.
func startPod(t *testing.T, deployment, binary string) *pod {
	t.Helper()
	template := podOf(t, deployment)
	check(t, harness.Server.Client.Create(t.Context(), template.Unstructured(), client.DryRunAll))
	spec := template.At("spec")
	container := spec.Items("containers")[0]
	p := &pod{
		labels: stringMap(template.At("metadata.labels")),
		ports:  map[string]string{},
		grace:  time.Duration(spec.Int("terminationGracePeriodSeconds")) * time.Second,
	}

	root := must(os.MkdirTemp(servers.Dir, "pod-"))(t)
	var moves []string
	for _, port := range container.Items("ports") {
		address := fmt.Sprint("127.0.0.1:", must(process.FreePort())(t))
		p.ports[port.Text("name")] = address
		moves = append(moves, fmt.Sprint("0.0.0.0:", port.Int("containerPort")), address)
	}
	for _, mount := range container.Items("volumeMounts") {
		dir := filepath.Join(root, mount.Text("name"))
		mountSecret(t, spec.Text("volumes["+mount.Text("name")+"].secret.secretName"), dir)
		moves = append(moves, mount.Text("mountPath")+"/", dir+"/")
	}
	cmd := exec.Command(binary)
	for _, arg := range container["args"].([]any) {
		moved := strings.NewReplacer(moves...).Replace(arg.(string))
		if strings.Contains(moved, "0.0.0.0") {
			t.Fatalf("%s is on none of the container's ports", arg)
		}
		cmd.Args = append(cmd.Args, moved)
	}
	cmd.Env = []string{"HOSTNAME=" + filepath.Base(root)}
	for _, variable := range container.Items("env") {
		cmd.Env = append(cmd.Env, variable.Text("name")+"="+variable.Text("value"))
	}
	if spec["automountServiceAccountToken"] == true {
		kubeconfig := filepath.Join(root, "kubeconfig")
		check(t, harness.Server.WriteAccountKubeconfig(t.Context(), namespace, spec.Text("serviceAccountName"), kubeconfig))
		cmd.Env = append(cmd.Env, "TOPOPATCH_KUBECONFIG="+kubeconfig)
	}

	p.Process = must(servers.Start(filepath.Base(root), cmd))(t)
	t.Cleanup(p.kill)
	for _, probe := range []string{"livenessProbe", "readinessProbe"} {
		request := container.At(probe + ".httpGet")
		check(t, servers.WaitHTTP(http.DefaultClient, "http://"+p.ports[request.Text("port")]+request.Text("path")))
	}
	network.add(p)
	return p
}

func (p *pod) kill() {
	network.remove(p)
	p.Stop()
}

func (p *pod) terminate(t *testing.T) {
	t.Helper()
	network.remove(p)
	if state := p.Terminate(p.grace); !state.Success() {
		t.Fatalf("the Pod ended with %s:\n%s", state, p.Tail(10, ""))
	}
}

// metrics scrapes the Pod as the ServiceMonitor says to.
func (p *pod) metrics(t *testing.T) string {
	t.Helper()
	monitor := harness.One(t, must(helm.Template(namespace, "--set=serviceMonitor.enabled=true"))(t), "ServiceMonitor")
	service := must(get(t.Context(), named("v1", "Service", namespace, "topopatch")))(t)
	if !labels.SelectorFromSet(stringMap(monitor.At("spec.selector.matchLabels"))).Matches(stringMap(service.At("metadata.labels"))) {
		t.Fatal("the ServiceMonitor does not select the Service")
	}
	endpoint := monitor.Items("spec.endpoints")[0]
	port := service.Text("spec.ports[" + endpoint.Text("port") + "].targetPort")
	response := must(http.Get("http://" + p.ports[port] + endpoint.Text("path")))(t)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body))(t))
}

func podOf(t *testing.T, deployment string) object.Object {
	t.Helper()
	template := must(get(t.Context(), named("apps/v1", "Deployment", namespace, deployment)))(t).At("spec.template")
	pod := named("v1", "Pod", namespace, deployment)
	pod.Set("metadata.labels", template.At("metadata.labels"))
	pod.Set("spec", template.At("spec"))
	return pod
}

func mountSecret(t *testing.T, name, dir string) {
	t.Helper()
	check(t, os.Mkdir(dir, 0o700))
	for key, value := range must(get(t.Context(), named("v1", "Secret", namespace, name)))(t).At("data") {
		check(t, os.WriteFile(filepath.Join(dir, key), must(base64.StdEncoding.DecodeString(value.(string)))(t), 0o600))
	}
}

// storeCertificate puts a new certificate for some names into a Secret, and returns its CA.
func storeCertificate(t *testing.T, secretName string, names ...string) []byte {
	t.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKey(names[0], nil, names[1:])
	check(t, err)
	ca := must(certutil.EncodeCertificates(must(certutil.ParseCertsPEM(chain))(t)[1]))(t)
	secret := named("v1", "Secret", namespace, secretName)
	secret.Set("data", map[string][]byte{"tls.crt": chain, "tls.key": key, "ca.crt": ca})
	check(t, client.IgnoreNotFound(harness.Server.Client.Delete(t.Context(), secret.Unstructured())))
	check(t, harness.Server.Client.Create(t.Context(), secret.Unstructured()))
	return ca
}

// issueCertificates stands in for cert-manager and its CA injector.
func issueCertificates(t *testing.T) {
	t.Helper()
	issuers := must(list(t.Context(), "cert-manager.io/v1", "Issuer"))(t)
	for _, certificate := range must(list(t.Context(), "cert-manager.io/v1", "Certificate"))(t) {
		spec := certificate.At("spec")
		if issuer := spec.At("issuerRef"); !slices.Contains(issuers.IDs(), issuer.Text("kind")+"/"+issuer.Text("name")) {
			t.Fatalf("%s has no issuer among %q", certificate.ID(), issuers.IDs())
		}
		if spec["isCA"] == true {
			continue
		}
		var names []string
		for _, name := range spec["dnsNames"].([]any) {
			names = append(names, name.(string))
		}
		ca := storeCertificate(t, spec.Text("secretName"), names...)
		for _, config := range webhookConfigs {
			config = must(get(t.Context(), config))(t)
			if config.Text("metadata.annotations[cert-manager.io/inject-ca-from]") != namespace+"/"+certificate.Name() {
				continue
			}
			for i := range config.Items("webhooks") {
				patch := fmt.Appendf(nil, `[{"op": "add", "path": "/webhooks/%d/clientConfig/caBundle", "value": %q}]`, i, base64.StdEncoding.EncodeToString(ca))
				check(t, harness.Server.Client.Patch(t.Context(), config.Unstructured(), client.RawPatch(types.JSONPatchType, patch)))
			}
		}
	}
}
