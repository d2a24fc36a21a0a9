package containerd

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
)

// newIdleNode has a mirror, and a containerd that is never started, so its paths may be any.
func newIdleNode(t *testing.T) *node {
	t.Helper()
	n := newNode(t, "kubeadm", `{globalImageRegistryMirror: {url: "https://127.0.0.1:1"}}`, nil)
	n.stub("ctr", "echo 'io.containerd.grpc.v1   cri   linux/amd64   ok   '")
	return n
}

// settings has every value that `containerd config` prints, by its keys joined with slashes.
func settings(t *testing.T, arguments ...string) map[string]string {
	t.Helper()
	output, err := exec.Command(tool(t, "containerd"), arguments...).Output()
	must(t, err)
	var document map[string]any
	must(t, toml.Unmarshal(output, &document))
	flat := map[string]string{}
	var walk func(prefix string, table map[string]any)
	walk = func(prefix string, table map[string]any) {
		for key, value := range table {
			if inner, is := value.(map[string]any); is {
				walk(prefix+key+"/", inner)
			} else {
				flat[prefix+key] = fmt.Sprint(value)
			}
		}
	}
	walk("", document)
	// containerd 1.x lists the files that it read, in random order.
	delete(flat, "imports")
	return flat
}

func (n *node) effective() map[string]string {
	n.t.Helper()
	return settings(n.t, "--config", n.root+configFile, "config", "dump")
}

// ours is what the fragments mean to a containerd whose newest configuration version is given.
func (n *node) ours(version string) map[string]string {
	runtime, images, metrics := "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images", "metrics"
	switch version {
	case "2":
		runtime, images = "io.containerd.grpc.v1.cri", "io.containerd.grpc.v1.cri"
	case "4":
		metrics = "plugins/io.containerd.server.v1.metrics"
	}
	return map[string]string{
		metrics + "/address": "0.0.0.0:1338",
		"plugins/" + runtime + "/enable_unprivileged_ports": "true",
		"plugins/" + runtime + "/enable_unprivileged_icmp":  "true",
		"plugins/" + images + "/registry/config_path":       n.root + certs,
	}
}

func (n *node) configFiles() map[string]string {
	files := map[string]string{}
	must(n.t, fs.WalkDir(os.DirFS(n.root), "etc/containerd", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = n.read("/" + path)
		}
		return err
	}))
	return files
}

func TestMergingSetsOurValuesAndNoOthers(t *testing.T) {
	t.Parallel()
	newest := settings(t, "config", "default")["version"]
	images, err := filepath.Glob("testdata/images/v[2-" + newest + "]-*")
	must(t, err)
	for _, image := range append(images, "the output of config default") {
		t.Run(filepath.Base(image), func(t *testing.T) {
			t.Parallel()
			n := newIdleNode(t)
			if slices.Contains(images, image) {
				must(t, os.CopyFS(n.root+"/etc/containerd", os.DirFS(image)))
			} else {
				defaults, err := exec.Command(tool(t, "containerd"), "config", "default").Output()
				must(t, err)
				n.write(configFile, string(defaults))
			}
			want := n.effective()
			maps.Copy(want, n.ours(newest))

			n.mustJoin()
			got := n.effective()
			// containerd passes on the sections that it does not read.
			maps.DeleteFunc(got, func(key, _ string) bool { return want[key] == "" && isUnread(key, newest) })
			maps.DeleteFunc(want, func(key, value string) bool { return value == "" && isUnread(key, newest) })
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s\n%s", diff, n.read(configFile))
			}
			if want := []string{"daemon-reload", "restart containerd"}; !slices.Equal(n.systemctlCalls(), want) {
				t.Errorf("systemctl got %q, want %q", n.systemctlCalls(), want)
			}

			once := n.configFiles()
			n.mustJoin()
			if diff := cmp.Diff(once, n.configFiles()); diff != "" {
				t.Errorf("(-first run +second run):\n%s", diff)
			}
		})
	}
}

func isUnread(key, version string) bool {
	prefixes := map[string][]string{
		"2": {"plugins/io.containerd.cri.v1.", "plugins/io.containerd.server.v1."},
		"3": {"plugins/io.containerd.server.v1."},
		"4": {"metrics/"},
	}
	return slices.ContainsFunc(prefixes[version], func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func TestAClassCanAddFragmentsThatWin(t *testing.T) {
	t.Parallel()
	n := newIdleNode(t)
	n.write(configFile, "version = 2\noom_score = 1\n[timeouts]\n'io.containerd.timeout.shim.load' = '1s'\n")
	n.write(fragments+"own.toml", "oom_score = -500\ndisabled_plugins = [\n  'io.containerd.internal.v1.opt', # Unused.\n]\n")
	n.write("/etc/caren/containerd/patches/own.toml", "oom_score = -999\n[timeouts]\n\"io.containerd.timeout.shim.load\" = \"90s\"\n")
	n.mustJoin()

	got := n.effective()
	for key, want := range map[string]string{
		"oom_score":        "-999",
		"disabled_plugins": "[io.containerd.internal.v1.opt]",
		"timeouts/io.containerd.timeout.shim.load": "90s",
	} {
		if got[key] != want {
			t.Errorf("%s is %q, want %q", key, got[key], want)
		}
	}
}

func TestAFailedMergeStopsTheBootBeforeTheRestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, fragment, reason string }{
		"no configuration":     {"", "", "config.toml does not exist"},
		"version 1":            {"[plugins.cri]\nsandbox_image = 'pause'\n", "", "version 1 is not supported"},
		"an inline table":      {"version = 2\nmetrics = { grpc_histogram = true }\n", "", "cannot add metrics.address to an inline table"},
		"not TOML":             {"version = 2\n", "what is this\n", "own.toml:1: not TOML"},
		"an unfinished value":  {"version = 2\n", "imports = [\n", "own.toml: a value does not end"},
		"an array of tables":   {"version = 2\n", "[[a]]\n", "cannot merge an array of tables"},
		"a value's wrong type": {"version = 2\n", "oom_score = 'high'\n", "containerd refuses"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newIdleNode(t)
			if c.config != "" {
				n.write(configFile, c.config)
			}
			n.write(fragments+"own.toml", c.fragment)
			n.mustStop(c.reason)
			if calls := n.systemctlCalls(); len(calls) > 0 {
				t.Errorf("systemctl got %q", calls)
			}
		})
	}
}

// An import that the script cannot see, since its name has an escape in it, undoes a setting.
func TestASettingThatDoesNotTakeEffectStopsTheBoot(t *testing.T) {
	t.Parallel()
	n := newIdleNode(t)
	n.write(configFile, "version = 2\nimports = [\"\\u0061.toml\"]\n")
	n.write("/etc/containerd/a.toml", "version = 2\n[debug]\nlevel = 'warn'\n")
	n.write(fragments+"own.toml", "debug.level = 'error'\n")
	n.mustStop("debug.level is not set as its fragment asks")
}

func TestAFailedRestartStopsTheBoot(t *testing.T) {
	t.Parallel()
	for reason, command := range map[string]string{
		"containerd does not start":  "systemctl",
		"containerd does not answer": "ctr",
	} {
		n := newIdleNode(t)
		n.write(configFile, "version = 2\n")
		n.stub(command, `[[ $1 == daemon-reload ]]`)
		n.mustStop(reason)
	}
}

// containerd itself starts, and systemd would call that a success.
func TestACRIPluginThatRefusesTheResultStopsTheBoot(t *testing.T) {
	t.Parallel()
	n := newNode(t, "kubeadm", `{globalImageRegistryMirror: {url: "https://127.0.0.1:1"}}`, nil)
	n.runContainerd()
	n.write(configFile, n.read(configFile)+"registry.mirrors.'127.0.0.1:2'.endpoint = ['https://127.0.0.1:1']\n")
	n.mustStop("`mirrors` cannot be set when `config_path` is provided")
}
