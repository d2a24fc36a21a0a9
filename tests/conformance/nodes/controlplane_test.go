package nodes

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	bootstrapv1beta1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
	kubeadmtypes "sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types/upstream"
	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	initConfig = "/run/kubeadm/kubeadm.yaml"
	joinConfig = "/run/kubeadm/kubeadm-join-config.yaml"
)

// design is the hardened example and a class, for a test to edit before it is rendered.
type design struct {
	class   object.List
	cluster object.Object
	// template is the class's kubeadmConfigSpec, and config the Cluster's clusterConfig.
	template, config object.Object
	// dialect is the Kubernetes version by which the bootstrap provider picks kubeadm's API.
	dialect semver.Version
}

// hardened uses the shipped class for v1beta2, and a class of the older style for v1beta1.
func hardened(t *testing.T, apiVersion string) design {
	t.Helper()
	class := harness.Load(t, map[string]string{
		"v1beta1": "tests/conformance/testdata/v1beta1-class.yaml",
		"v1beta2": "clusterclass/nutanix/clusterclass.yaml",
	}[apiVersion], nil)
	cluster := harness.One(t, harness.Load(t, "examples/nutanix/hardened.yaml", nil), "Cluster")
	cluster.Set("spec.topology.classRef.name", harness.One(t, class, "ClusterClass").Name())
	return design{
		class:    class,
		cluster:  cluster,
		template: harness.One(t, class, "KubeadmControlPlaneTemplate").At("spec.template.spec.kubeadmConfigSpec"),
		config:   cluster.At("spec.topology.variables[clusterConfig].value"),
		dialect:  semver.MustParse("1.34.0"),
	}
}

// addFile gives the class another file.
func (d design) addFile(path, content string) {
	d.template.Set("files", append(d.template.Items("files"), object.Object{"path": path, "content": content}))
}

// render returns the control plane's settings as the bootstrap provider reads them, with the files
// from Secrets filled in.
func (d design) render(t *testing.T) bootstrapv1.KubeadmConfigSpec {
	t.Helper()
	input, err := json.Marshal(object.Object{"apiVersion": "v1", "kind": "List", "items": append(d.class, d.cluster)})
	must(t, err)
	cmd := harness.Topopatch("render", "-f", "-")
	cmd.Stdin = bytes.NewReader(input)
	objects := harness.Parse(t, string(output(t, cmd)))
	controlPlane := harness.One(t, objects, "KubeadmControlPlane")
	raw, err := json.Marshal(controlPlane.At("spec.kubeadmConfigSpec"))
	must(t, err)

	var spec bootstrapv1.KubeadmConfigSpec
	if strings.HasSuffix(controlPlane.Text("apiVersion"), "/v1beta1") {
		var old bootstrapv1beta1.KubeadmConfigSpec
		must(t, yaml.UnmarshalStrict(raw, &old))
		must(t, bootstrapv1beta1.Convert_v1beta1_KubeadmConfigSpec_To_v1beta2_KubeadmConfigSpec(&old, &spec, nil))
	} else {
		must(t, yaml.UnmarshalStrict(raw, &spec))
	}
	for i, file := range spec.Files {
		if source := file.ContentFrom.Secret; source.Name != "" {
			spec.Files[i].Content = withKey(t, objects, source)
		}
	}
	return spec
}

// withKey returns an entry of a Secret that render printed, with a fresh key for the redacted one.
func withKey(t *testing.T, objects object.List, source bootstrapv1.SecretFileSource) string {
	t.Helper()
	isOther := func(secret object.Object) bool { return secret.Name() != source.Name }
	secret := harness.One(t, slices.DeleteFunc(objects.OfKind("Secret"), isOther), "Secret")
	text := secret.Text("stringData[" + source.Key + " (redacted)]")
	harness.Contains(t, text, "REDACTED")
	key := make([]byte, 32)
	rand.Read(key)
	return strings.Replace(text, "REDACTED", base64.StdEncoding.EncodeToString(key), 1)
}

// controlPlaneInput also fills in what kubeadm would otherwise ask this machine for.
func controlPlaneInput(t *testing.T, spec *bootstrapv1.KubeadmConfigSpec) cloudinit.BaseUserData {
	for _, node := range []*bootstrapv1.NodeRegistrationOptions{
		&spec.InitConfiguration.NodeRegistration, &spec.JoinConfiguration.NodeRegistration,
	} {
		node.Name, node.CRISocket = "node", "unix://"+t.TempDir()+"/absent.sock"
	}
	spec.InitConfiguration.LocalAPIEndpoint.AdvertiseAddress = "192.0.2.1"
	spec.JoinConfiguration.ControlPlane = &bootstrapv1.JoinControlPlane{LocalAPIEndpoint: spec.InitConfiguration.LocalAPIEndpoint}
	spec.JoinConfiguration.Discovery.BootstrapToken = bootstrapv1.BootstrapTokenDiscovery{
		APIServerEndpoint: "192.0.2.30:6443",
		Token:             "abcdef.0123456789abcdef",
		CACertHashes:      []string{"sha256:" + strings.Repeat("0", 64)},
	}
	return cloudinit.BaseUserData{
		AdditionalFiles:     spec.Files,
		PreKubeadmCommands:  spec.PreKubeadmCommands,
		PostKubeadmCommands: spec.PostKubeadmCommands,
	}
}

// first returns the node that runs kubeadm init.
func (d design) first(t *testing.T) node {
	t.Helper()
	spec := d.render(t)
	input := cloudinit.ControlPlaneInput{BaseUserData: controlPlaneInput(t, &spec)}
	// With a full version, kubeadm does not ask the internet for one.
	version := strings.TrimSpace(string(output(t, exec.Command(asset("kubeadm"), "version", "--output", "short"))))
	var err error
	input.ClusterConfiguration, err = kubeadmtypes.MarshalClusterConfigurationForVersion(
		&spec.ClusterConfiguration, d.dialect, &upstream.AdditionalData{KubernetesVersion: &version})
	must(t, err)
	input.InitConfiguration, err = kubeadmtypes.MarshalInitConfigurationForVersion(&spec.InitConfiguration, d.dialect)
	must(t, err)
	userData, err := cloudinit.NewInitControlPlane(&input)
	must(t, err)
	return boot(t, userData, spec.InitConfiguration.Patches.Directory)
}

// joining returns a later control plane node.
func (d design) joining(t *testing.T) node {
	t.Helper()
	spec := d.render(t)
	input := cloudinit.ControlPlaneJoinInput{BaseUserData: controlPlaneInput(t, &spec)}
	var err error
	input.JoinConfiguration, err = kubeadmtypes.MarshalJoinConfigurationForVersion(&spec.JoinConfiguration, d.dialect)
	must(t, err)
	userData, err := cloudinit.NewJoinControlPlane(&input)
	must(t, err)
	return boot(t, userData, spec.JoinConfiguration.Patches.Directory)
}

func (n node) readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(n.root, path))
	must(t, err)
	return string(content)
}

// script returns the node's one command that holds call, set to run below the node's root.
func (n node) script(t *testing.T, call string) *exec.Cmd {
	t.Helper()
	commands, _ := n.config["runcmd"].([]any)
	for _, command := range commands {
		if line, _ := command.(string); strings.Contains(line, "/etc/topopatch/"+call) {
			cmd := exec.Command("/bin/sh", "-c", strings.Replace(line, "/etc/", `"$TOPOPATCH_ROOT"/etc/`, 1))
			cmd.Env = append(os.Environ(), "TOPOPATCH_ROOT="+n.root)
			return cmd
		}
	}
	t.Fatalf("no command among %q runs %s", commands, call)
	return nil
}

// dryRun runs `kubeadm init` or one of its phases on the node's configuration. It returns what
// kubeadm printed, and the folder that it wrote to in place of /etc/kubernetes.
func (n node) dryRun(t *testing.T, args ...string) (said, dir string) {
	t.Helper()
	dir = t.TempDir()
	config := filepath.Join(t.TempDir(), "kubeadm.yaml")
	write(t, config, strings.ReplaceAll(n.readFile(t, initConfig), "directory: /", "directory: "+n.root+"/"))
	cmd := exec.Command(asset("kubeadm"), append(append([]string{"init"}, args...), "--dry-run", "--config", config)...)
	cmd.Env = append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+dir)
	return string(output(t, cmd)), dir
}

// staticPod returns a manifest that a dry run wrote into dir.
func staticPod(t *testing.T, dir, name string) object.Object {
	t.Helper()
	objects, err := object.ReadFile(filepath.Join(dir, name+".yaml"))
	must(t, err)
	return objects[0]
}

// flags returns the arguments of a static Pod that start with one of the prefixes.
func flags(pod object.Object, prefixes ...string) []string {
	var found []string
	command, _ := pod.Items("spec.containers")[0]["command"].([]any)
	for _, arg := range command {
		for _, prefix := range prefixes {
			if strings.HasPrefix(arg.(string), "--"+prefix) {
				found = append(found, arg.(string))
			}
		}
	}
	return found
}
