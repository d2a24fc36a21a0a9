package nodes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// hostPath follows the volumes of a Pod from a path in its container to the node's file.
func (n node) hostPath(t *testing.T, pod object.Object, path string) string {
	t.Helper()
	for _, mount := range pod.Items("spec.containers[kube-apiserver].volumeMounts") {
		if rest, err := filepath.Rel(mount.Text("mountPath"), path); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(n.root, pod.Text("spec.volumes["+mount.Text("name")+"].hostPath.path"), rest)
		}
	}
	t.Fatalf("no volume holds %s", path)
	return ""
}

var pluginPath = regexp.MustCompile(`/etc/\S+`)

// apiServerFlags returns the arguments with these prefixes as kubeadm writes them into the static Pod. With no container
// here, each path is replaced by the file that the Pod's volumes would show at it.
func (n node) apiServerFlags(t *testing.T, prefixes ...string) []string {
	t.Helper()
	_, dir := n.dryRun(t, "phase", "control-plane", "apiserver")
	pod := staticPod(t, dir, "kube-apiserver")
	outside := func(path string) string { return n.hostPath(t, pod, path) }
	args := flags(pod, prefixes...)
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if !filepath.IsAbs(value) {
			continue
		}
		args[i] = name + "=" + outside(value)
		if name == "--admission-control-config-file" {
			content, err := os.ReadFile(outside(value))
			must(t, err)
			write(t, outside(value), pluginPath.ReplaceAllStringFunc(string(content), outside))
		}
	}
	return args
}

func TestTheAPIServerTakesOurFiles(t *testing.T) {
	t.Parallel()
	for cipher, apiVersion := range map[string]string{"secretbox": "v1beta2", "aescbc": "v1beta1"} {
		t.Run(cipher+" in "+apiVersion, func(t *testing.T) {
			t.Parallel()
			d := hardened(t, apiVersion)
			d.config.Set("encryptionAtRest.providers", object.List{{cipher: object.Object{}}})
			d.config.Set("podSecurityAdmission.exemptions.usernames", []string{"ci: #1", "ci: #1"})
			d.config.Set("podSecurityAdmission.exemptions.runtimeClassNames", []string{"kata"})
			if apiVersion == "v1beta1" {
				d.addAdmissionFile()
			}
			n := d.first(t)

			binaries := os.Getenv("KUBEBUILDER_ASSETS")
			etcdURL, err := apiserver.StartEtcd(newGroup(t), asset("etcd"))
			must(t, err)
			before := newGroup(t)
			plain, err := apiserver.StartOn(before, binaries, etcdURL)
			must(t, err)
			must(t, plain.Client.Create(t.Context(), secret("earlier")))
			before.Stop()

			group := newGroup(t)
			callers := newCallers(t, group)
			server, err := apiserver.StartOn(group, binaries, etcdURL, append(n.apiServerFlags(t, "admission-", "audit-", "enable-admission-", "encryption-"), callers.flag)...)
			must(t, err)
			t.Run("encryption", func(t *testing.T) { expectEncryption(t, server, cipher) })
			t.Run("Pod security", func(t *testing.T) { expectPodSecurity(t, server) })
			t.Run("audit", func(t *testing.T) {
				callers.expectLevels(t, server, filepath.Join(n.root, "var/log/kubernetes/audit/kube-apiserver-audit.log"))
			})
		})
	}
}

// addAdmissionFile gives a v1beta1 class a folder of its own with two plugins. The API server does
// not start if the first loses its configuration, and the second admits every Pod.
func (d design) addAdmissionFile() {
	const apiServer = "clusterConfiguration.apiServer"
	d.template.Set(apiServer+".extraArgs.admission-control-config-file", "/admission/config.yaml")
	d.template.Set(apiServer+".extraArgs.enable-admission-plugins", "EventRateLimit")
	d.template.Set(apiServer+".extraVolumes", object.List{{"name": "admission", "hostPath": "/srv/admission", "mountPath": "/admission"}})
	d.addFile("/srv/admission/config.yaml", `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: EventRateLimit
  configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits: [{type: Server, qps: 100, burst: 100}]
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
`)
}

const password = "correct horse"

func secret(name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name},
		StringData: map[string]string{"password": password},
	}
}

func expectEncryption(t *testing.T, server *apiserver.Server, cipher string) {
	later := secret("later")
	configMap := &corev1.ConfigMap{ObjectMeta: later.ObjectMeta, Data: later.StringData}
	must(t, server.Client.Create(t.Context(), configMap))
	must(t, server.Client.Create(t.Context(), secret("later")))
	for _, name := range []string{"earlier", "later"} {
		var got corev1.Secret
		must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(secret(name)), &got))
		harness.Contains(t, string(got.Data["password"]), password)
	}

	etcd, err := clientv3.NewFromURL(server.EtcdURL)
	must(t, err)
	defer etcd.Close()
	for key, encrypted := range map[string]bool{
		"secrets/kube-system/earlier":  false,
		"secrets/kube-system/later":    true,
		"configmaps/kube-system/later": true,
	} {
		got, err := etcd.Get(t.Context(), "/registry/"+key)
		must(t, err)
		stored := string(got.Kvs[0].Value)
		if strings.HasPrefix(stored, "k8s:enc:"+cipher+":v1:key1:") != encrypted || strings.Contains(stored, password) == encrypted {
			t.Errorf("want %s encrypted: %t, got %q", key, encrypted, stored)
		}
	}
}

func expectPodSecurity(t *testing.T, server *apiserver.Server) {
	for _, o := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}},
		&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata"}, Handler: "kata"},
	} {
		must(t, server.Client.Create(t.Context(), o))
	}
	for name, c := range map[string]struct {
		namespace, user     string
		runtimeClass        *string
		privileged, refused bool
	}{
		"ordinary":             {namespace: "team", user: "dev"},
		"privileged":           {namespace: "team", user: "dev", privileged: true, refused: true},
		"exempt namespace":     {namespace: "kube-system", user: "dev", privileged: true},
		"exempt user":          {namespace: "team", user: "ci: #1", privileged: true},
		"exempt runtime class": {namespace: "team", user: "dev", runtimeClass: new("kata"), privileged: true},
	} {
		config := rest.CopyConfig(server.Config)
		config.Impersonate = rest.ImpersonationConfig{UserName: c.user, Groups: []string{"system:masters"}}
		var warnings strings.Builder
		config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
		user, err := client.New(config, client.Options{Mapper: server.Client.RESTMapper()})
		must(t, err)
		err = user.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, GenerateName: "pod-"},
			Spec: corev1.PodSpec{RuntimeClassName: c.runtimeClass, Containers: []corev1.Container{
				{Name: "main", Image: "main", SecurityContext: &corev1.SecurityContext{Privileged: &c.privileged}},
			}},
		})
		switch {
		case (err != nil) != c.refused:
			t.Errorf("%s: want refused: %t, got %v", name, c.refused, err)
		case c.refused:
			harness.Contains(t, err.Error(), `violates PodSecurity "baseline:latest"`)
		case !c.privileged:
			harness.Contains(t, warnings.String(), `would violate PodSecurity "restricted:latest"`)
		}
	}
}
