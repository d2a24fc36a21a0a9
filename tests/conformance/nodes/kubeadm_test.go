package nodes

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	"k8s.io/client-go/util/cert"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	setProxyMode  = "set-kube-proxy-mode.sh"
	kubeVIPBefore = "configure-for-kube-vip.sh before-kubeadm"
	kubeVIPAfter  = "configure-for-kube-vip.sh after-kubeadm"
	kubeVIP       = "/etc/kubernetes/manifests/kube-vip.yaml"
)

// runTwice runs one of the node's scripts, then fails if a second run changes any of the files.
func (n node) runTwice(t *testing.T, call string, files ...string) {
	t.Helper()
	run := func() (contents []string) {
		output(t, n.script(t, call))
		for _, file := range files {
			contents = append(contents, n.readFile(t, file))
		}
		return contents
	}
	if first, second := run(), run(); !slices.Equal(first, second) {
		t.Errorf("a second run of %s changed\n%s\ninto\n%s", call, first, second)
	}
}

// validate fails unless kubeadm accepts a configuration, with no unknown or repeated key.
func (n node) validate(t *testing.T, config string) {
	t.Helper()
	output(t, exec.Command(asset("kubeadm"), "config", "validate", "--config", filepath.Join(n.root, config)))
}

// proxyConfiguration returns what kubeadm would put into kube-proxy's ConfigMap.
func (n node) proxyConfiguration(t *testing.T) object.Object {
	t.Helper()
	said, _ := n.dryRun(t, "phase", "addon", "kube-proxy", "--print-manifest")
	manifests := said[strings.Index(said, "---"):]
	configMap := harness.One(t, harness.Parse(t, manifests), "ConfigMap")
	return harness.Parse(t, configMap.Text("data[config.conf]"))[0]
}

func TestKubeadmBuildsTheControlPlaneThatTheVariablesDescribe(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ capi, kubeadm, dialect string }{
		{"v1beta2", "v1beta4", "1.34.0"},
		{"v1beta1", "v1beta3", "1.30.0"},
	} {
		t.Run(c.capi+" as kubeadm's "+c.kubeadm, func(t *testing.T) {
			t.Parallel()
			d := hardened(t, c.capi)
			d.dialect = semver.MustParse(c.dialect)
			// It would inspect this machine.
			d.template.Set("initConfiguration.skipPhases", []string{"preflight"})
			d.config.Set("kubernetesImageRepository", "registry.example.com/k8s")
			d.config.Set("etcd.image", object.Object{"repository": "registry.example.com/etcd", "tag": "3.6.4-0"})
			d.config.Set("controlPlane.nodeRegistration.ignorePreflightErrors", []string{"Swap", "all"})

			joining := d.joining(t)
			joining.validate(t, joinConfig)
			n := d.first(t)
			harness.Contains(t, n.readFile(t, initConfig), "kubeadm.k8s.io/"+c.kubeadm)
			n.runTwice(t, setProxyMode, initConfig)
			n.validate(t, initConfig)

			said, dir := n.dryRun(t)
			harness.Contains(t, said, "mode: nftables", "Applied essential addon: kube-proxy",
				"image: registry.example.com/k8s/kube-proxy:", "image: registry.example.com/k8s/coredns:v1.12.1")
			harness.Equal(t, staticPod(t, dir, "etcd"), "spec.containers[etcd].image", "registry.example.com/etcd/etcd:3.6.4-0")
			harness.Contains(t, strings.Join(flags(staticPod(t, dir, "kube-apiserver"), ""), " "),
				"--enable-admission-plugins=NodeRestriction,PodSecurity ", "--profiling=false")
			certificates, err := cert.CertsFromFile(filepath.Join(dir, "apiserver.crt"))
			must(t, err)
			for _, name := range []string{"api.example.com", "localhost", "127.0.0.1"} {
				must(t, certificates[0].VerifyHostname(name))
			}
		})
	}
}

func TestKubeadmLeavesOutADisabledKubeProxy(t *testing.T) {
	t.Parallel()
	d := hardened(t, "v1beta2")
	d.template.Set("initConfiguration.skipPhases", []string{"preflight"})
	d.config.Set("kubeProxy.mode", "disabled")
	said, _ := d.first(t).dryRun(t)
	harness.Contains(t, said, "Applied essential addon: CoreDNS")
	if strings.Contains(said, "addon: kube-proxy") {
		t.Error("kubeadm installed kube-proxy")
	}
}

func TestTheCoreDNSTagIsKubeadmsOwn(t *testing.T) {
	t.Parallel()
	version := strings.TrimSpace(string(output(t, exec.Command(asset("kubeadm"), "version", "--output", "short"))))
	d := hardened(t, "v1beta2")
	d.cluster.Set("spec.topology.version", version)
	images := output(t, exec.Command(asset("kubeadm"), "config", "images", "list", "--kubernetes-version", version))
	harness.Contains(t, string(images), "/coredns:"+d.render(t).ClusterConfiguration.DNS.ImageTag+"\n")
}

func TestTheProxyModeJoinsAConfigurationOfTheClass(t *testing.T) {
	t.Parallel()
	const own = `apiVersion: kubeproxy.config.k8s.io/v1alpha1
mode: "ipvs"
kind: KubeProxyConfiguration
metricsBindAddress: 192.0.2.1:10249
`
	const kubelet = "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	n := hardened(t, "v1beta2").first(t)
	original, ours := n.readFile(t, initConfig), n.readFile(t, "/etc/kubernetes/kubeproxy-config.yaml")
	for name, c := range map[string]struct{ appended, file string }{
		"appended by a command": {"---\n" + own + kubelet, ours},
		"in the class's file":   {"", own},
	} {
		write(t, filepath.Join(n.root, initConfig), original+c.appended)
		write(t, filepath.Join(n.root, "/etc/kubernetes/kubeproxy-config.yaml"), c.file)
		t.Run(name, func(t *testing.T) {
			n.runTwice(t, setProxyMode, initConfig)
			n.validate(t, initConfig)
			got := n.proxyConfiguration(t)
			harness.Equal(t, got, "mode", "nftables")
			harness.Equal(t, got, "metricsBindAddress", "192.0.2.1:10249")
		})
	}

	t.Run("where Ignition puts it", func(t *testing.T) {
		must(t, os.Remove(filepath.Join(n.root, initConfig)))
		write(t, filepath.Join(n.root, "/etc/kubeadm.yml"), original)
		n.runTwice(t, setProxyMode, "/etc/kubeadm.yml")
		must(t, os.Rename(filepath.Join(n.root, "/etc/kubeadm.yml"), filepath.Join(n.root, initConfig)))
		harness.Equal(t, n.proxyConfiguration(t), "mode", "nftables")
	})

	t.Run("in a style that cannot be edited", func(t *testing.T) {
		flow := original + "---\n{kind: KubeProxyConfiguration, mode: ipvs}\n"
		write(t, filepath.Join(n.root, initConfig), flow)
		said, err := n.script(t, setProxyMode).CombinedOutput()
		harness.Contains(t, string(said), "must be YAML in block style")
		if err == nil || n.readFile(t, initConfig) != flow {
			t.Error("the script must fail, and leave the configuration alone")
		}
	})
}

var apiServerAlias = regexp.MustCompile(`(?m)^127\.0\.0\.1 kubernetes$`)

// expectKubeVIPGets checks which of the host's kubeconfigs kube-vip's Pod mounts.
func (n node) expectKubeVIPGets(t *testing.T, kubeconfig string) {
	t.Helper()
	pod := harness.Parse(t, n.readFile(t, kubeVIP))[0]
	harness.Equal(t, pod, "spec.volumes[kubeconfig].hostPath.path", "/etc/kubernetes/"+kubeconfig)
	harness.Equal(t, pod, "spec.containers[kube-vip].volumeMounts[kubeconfig].mountPath", "/etc/kubernetes/admin.conf")
	if hosts := n.readFile(t, "/etc/hosts"); len(apiServerAlias.FindAllString(hosts, -1)) != 1 {
		t.Errorf("want one line for kubernetes in:\n%s", hosts)
	}
}

func TestKubeVIPBorrowsTheSuperAdminOnlyDuringInit(t *testing.T) {
	t.Parallel()
	n := hardened(t, "v1beta2").first(t)
	write(t, filepath.Join(n.root, "/etc/hosts"), "127.0.0.1 localhost")
	manifest := n.readFile(t, kubeVIP)
	n.runTwice(t, kubeVIPBefore, kubeVIP, "/etc/hosts")
	n.expectKubeVIPGets(t, "super-admin.conf")
	n.runTwice(t, kubeVIPAfter, kubeVIP, "/etc/hosts")
	if n.readFile(t, kubeVIP) != manifest {
		t.Errorf("the manifest was not restored:\n%s", n.readFile(t, kubeVIP))
	}
}

func TestAJoiningNodeIsNeverTakenForTheFirst(t *testing.T) {
	t.Parallel()
	n := hardened(t, "v1beta2").joining(t)
	config := n.readFile(t, joinConfig)
	n.runTwice(t, setProxyMode, joinConfig)
	for _, call := range []string{kubeVIPBefore, kubeVIPAfter} {
		n.runTwice(t, call, kubeVIP, "/etc/hosts")
		n.expectKubeVIPGets(t, "admin.conf")
	}
	if _, err := os.Stat(filepath.Join(n.root, initConfig)); err == nil || n.readFile(t, joinConfig) != config {
		t.Error("a script wrote a kubeadm configuration")
	}
}
