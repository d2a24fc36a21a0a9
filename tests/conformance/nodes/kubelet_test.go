package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func asset(name string) string {
	return filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name)
}

// kubeletConfiguration has kubeadm apply a node's patches, in a dry run, and the kubelet check the
// result. A joining node's patches go through the same code as those of `kubeadm init`.
func (n node) kubeletConfiguration(t *testing.T) object.Object {
	t.Helper()
	dir := t.TempDir()
	config := filepath.Join(dir, "kubeadm.yaml")
	write(t, config, fmt.Sprintf(`
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: node, criSocket: "unix://%s/absent.sock"}
patches: {directory: %q}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
`, dir, n.patches))
	cmd := exec.Command(asset("kubeadm"), "init", "phase", "kubelet-start", "--dry-run", "--config", config)
	cmd.Env = append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+dir)
	output(t, cmd)

	written := filepath.Join(dir, "config.yaml")
	kubeletAccepts(t, "--config", written)
	objects, err := object.ReadFile(written)
	must(t, err)
	return objects[0]
}

// kubeletAccepts fails unless the kubelet decodes its settings strictly and finds them valid.
//
// It has no flag for checking alone. A TLS version that does not exist stops it at its next step,
// before it touches anything outside the two folders given here.
func kubeletAccepts(t *testing.T, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	args = append(args, "--root-dir", t.TempDir(), "--cert-dir", t.TempDir(), "--tls-min-version", "stop-here")
	said, _ := exec.CommandContext(ctx, asset("kubelet"), args...).CombinedOutput()
	harness.Contains(t, string(said), "failed to construct kubelet dependencies", "stop-here")
	if strings.Contains(string(said), "lenient") {
		t.Errorf("the kubelet could not decode its configuration strictly:\n%s", said)
	}
}

func TestKubeadmLaysEverySettingOverTheClass(t *testing.T) {
	t.Parallel()
	got := controlPlane(t).kubeletConfiguration(t)
	for field, want := range map[string]string{
		"containerLogMaxFiles":   "3",
		"containerLogMaxSize":    "'1048576'",
		"cpuManagerPolicy":       "static",
		"enforceNodeAllocatable": "[kube-reserved-compressible, pods, system-reserved]",
		// The variable's signal, the class's, and the kubelet's three other defaults.
		"evictionHard": `{memory.available: 200Mi, nodefs.available: 3%,
			nodefs.inodesFree: 5%, imagefs.available: 15%, imagefs.inodesFree: 5%}`,
		"evictionSoft":                    "{memory.available: 500Mi}",
		"evictionSoftGracePeriod":         "{memory.available: 1m30s}",
		"imageGCHighThresholdPercent":     "80",
		"imageGCLowThresholdPercent":      "70",
		"kubeReserved":                    "{cpu: 250m}",
		"kubeReservedCgroup":              "/runtime.slice",
		"maxParallelImagePulls":           "4",
		"maxPods":                         "200",
		"memoryManagerPolicy":             "None",
		"podPidsLimit":                    "2048",
		"protectKernelDefaults":           "true",
		"seccompDefault":                  "true",
		"serializeImagePulls":             "false",
		"shutdownGracePeriod":             "1m0s",
		"shutdownGracePeriodCriticalPods": "20s",
		"systemReserved":                  "{cpu: 500m, memory: 1Gi}",
		"systemReservedCgroup":            "/system.slice",
		"topologyManagerPolicy":           "best-effort",
	} {
		harness.Equal(t, got, field, want)
	}
}

// reserve gives the node a size and runs its reservation command, as cloud-init would.
func (n node) reserve(t *testing.T, cpus, mebibytes int) *exec.Cmd {
	t.Helper()
	write(t, filepath.Join(n.root, "proc/cpuinfo"), strings.Repeat("processor\t: 0\nmodel name\t: A processor\n\n", cpus))
	write(t, filepath.Join(n.root, "proc/meminfo"), fmt.Sprintf("MemTotal: %d kB\nMemFree: 1 kB\n", mebibytes*1024))
	return n.script(t, "compute-kubelet-reservations.sh")
}

func TestReservationsFollowTheSizeOfTheMachine(t *testing.T) {
	t.Parallel()
	n := worker(t)
	for _, machine := range []struct {
		cpus, mebibytes int
		want            string
	}{
		{1, 512, "{cpu: 60m, memory: 255Mi}"},
		{2, 8 << 10, "{cpu: 70m, memory: 1843Mi}"},
		{5, 1 << 10, "{cpu: 83m, memory: 256Mi}"},
		{8, 16 << 10, "{cpu: 90m, memory: 2662Mi}"},
		{16, 64 << 10, "{cpu: 110m, memory: 5611Mi}"},
		{128, 512 << 10, "{cpu: 390m, memory: 17407Mi}"},
	} {
		output(t, n.reserve(t, machine.cpus, machine.mebibytes))
		output(t, n.reserve(t, machine.cpus, machine.mebibytes))
		got := n.kubeletConfiguration(t)
		harness.Equal(t, got, "kubeReserved", machine.want)
		harness.Equal(t, got, "evictionHard", `{memory.available: 100Mi, nodefs.available: 3%,
			nodefs.inodesFree: 5%, imagefs.available: 15%, imagefs.inodesFree: 5%}`)
		harness.Equal(t, got, "serializeImagePulls", "false")
	}
}

func TestAMachineOfUnknownSizeDoesNotJoin(t *testing.T) {
	t.Parallel()
	n := worker(t)
	for _, size := range [][2]int{{0, 4096}, {4, 0}} {
		said, err := n.reserve(t, size[0], size[1]).CombinedOutput()
		if err == nil {
			t.Errorf("%d CPUs and %d MiB were accepted", size[0], size[1])
		}
		harness.Contains(t, string(said), "cannot tell this machine's CPUs and memory")
	}
}

// On Amazon Linux 2 the flags reach the kubelet through a drop-in, where `%` could be a specifier.
func TestTheKubeletTakesTheFlagsOfAnEKSConfig(t *testing.T) {
	t.Parallel()
	var flags []string
	for name, value := range rendered(t, "eks.yaml", "EKSConfig").At("spec.kubeletExtraArgs") {
		flags = append(flags, fmt.Sprintf("--%s=%s", name, value))
	}
	line, root := strings.Join(flags, " "), t.TempDir()
	harness.Contains(t, line, "--max-pods=200", "--eviction-soft=nodefs.available<15%")
	write(t, filepath.Join(root, "etc/systemd/system/kubelet.service.d/flags.conf"), "[Service]\nEnvironment='FLAGS="+line+"'\n")
	if got := environment(t, root, "kubelet")["FLAGS"]; got != line {
		t.Errorf("systemd read %q as %q", line, got)
	}
	kubeletAccepts(t, flags...)
}

func TestTheKubeletTakesTheConfigurationOfANodeadmConfig(t *testing.T) {
	t.Parallel()
	config := rendered(t, "eks.yaml", "NodeadmConfig").At("spec.kubelet.config")
	harness.Equal(t, config, "maxPods", "200")
	// nodeadm adds these two.
	config.Set("apiVersion", "kubelet.config.k8s.io/v1beta1")
	config.Set("kind", "KubeletConfiguration")
	content, err := json.Marshal(config)
	must(t, err)
	path := filepath.Join(t.TempDir(), "config.json")
	write(t, path, string(content))
	kubeletAccepts(t, "--config", path)
}
