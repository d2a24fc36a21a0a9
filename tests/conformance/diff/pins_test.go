package diff

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	pins      = "metadata.annotations[topopatch.io/pins]"
	allowRoll = "metadata.annotations[topopatch.io/allow-roll]"
	guard     = "metadata.labels[topopatch.io/guard]"
	classRef  = "spec.topology.classRef.name"
)

var printedApproval = regexp.MustCompile(`allow-roll: \\?"(\w+)`)

// newWorld makes the Clusters of some files, and then puts their namespace under the webhook.
func newWorld(t *testing.T, ns *harness.Namespace, start files) *world {
	w := &world{t: t, ns: ns, settled: map[string]settlement{}}
	for _, o := range start.objects {
		o.Set("metadata.namespace", ns.Name)
	}
	if err := w.apply(files{}, start.withoutClusters()); err != nil {
		t.Fatal(err)
	}
	w.files = start.withoutClusters()
	if _, refusal := w.make(start); refusal != "" {
		t.Fatal(refusal)
	}
	probe := start.clusters()[0].Clone()
	probe.Set("metadata.annotations[topopatch.io/maintenance-window]", "never")
	ns.Guard(probe)
	return w
}

// command returns topopatch with the administrator's rights in the namespace.
func (w *world) command(args ...string) []string {
	return append(args, "--kubeconfig", harness.Server.Kubeconfig, "--namespace", w.ns.Name)
}

// run runs a command that must end with some exit code, and returns all that it printed.
func (w *world) run(code int, args ...string) string {
	w.t.Helper()
	cmd := harness.Topopatch(w.command(args...)...)
	printed, _ := cmd.CombinedOutput() // The exit code tells.
	if cmd.ProcessState.ExitCode() != code {
		w.t.Fatalf("%q ended with %v:\n%s", args, cmd.ProcessState, printed)
	}
	return string(printed)
}

// against runs pin or diff from the management cluster to some files.
func (w *world) against(to files, code int, args ...string) string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), "to.yaml")
	text, err := to.text()
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return w.run(code, append(args, "--from-cluster", "--to", path)...)
}

// expect makes an edit, and checks which parts the controllers then replace, and how many machines.
func (w *world) expect(to files, want map[partID]int) {
	w.t.Helper()
	observed, refusal := w.make(to)
	if refusal != "" {
		w.t.Fatal(refusal)
	}
	for id, o := range observed {
		if machines, rolls := want[id]; rolls != (o.Verdict == replaced) || rolls && machines != o.Machines {
			w.t.Fatalf("want %v replaced, got %s", want, observed)
		}
	}
}

// approval has the webhook refuse an edit, and returns the approval that it prints.
func (w *world) approval(o object.Object, texts ...string) string {
	w.t.Helper()
	_, err := w.ns.DryRun(o)
	if err == nil {
		w.t.Fatalf("the edit to %s is admitted", o.ID())
	}
	harness.Contains(w.t, err.Error(), append(texts, "[roll-not-approved]")...)
	return printedApproval.FindStringSubmatch(err.Error())[1]
}

func inEveryCluster(tweaks ...tweak) change {
	return func(f *files) {
		for _, cluster := range f.clusters() {
			apply(cluster, tweaks)
		}
	}
}

// inlinePatch adds a command to the workers, before any other patch.
func inlinePatch(command string) tweak {
	patch := parsed(`{name: command, definitions: [{
  selector: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, matchResources: {machineDeploymentClass: {names: ["*"]}}},
  jsonPatches: [{op: add, path: /spec/template/spec/postKubeadmCommands, value: [` + command + `]}]}]}`)
	return onList("spec.patches", func(list []any) []any { return slices.Insert(list, 0, patch) })
}

func toVersion1(class object.Object) {
	patch := class.At(ourPatch)
	patch.Delete("settings")
	for hook := range patch {
		patch[hook] = strings.Replace(patch.Text(hook), "-v2.", "-v1.", 1)
	}
}

// Each Cluster starts on an old class, and moves to the shipped one. The first is then upgraded, and
// the second loses its pin.
func TestAPinnedMoveReplacesNothing(t *testing.T) {
	moves := []struct {
		name, provider string
		// old makes the shipped class the earlier one.
		old tweak
		// isSample puts it in the default run.
		isSample bool
	}{
		{"from version 1", "nutanix", toVersion1, true},
		{"from another extension", "nutanix", func(class object.Object) {
			toVersion1(class)
			toOtherExtension("KubeadmConfigTemplate")(class)
		}, false},
		{"from inline patches", "docker", func(class object.Object) {
			class.Delete("spec.patches")
			inlinePatch("echo inline")(class)
		}, false},
	}
	for _, move := range moves {
		if !move.isSample && os.Getenv("DIFF_ALL_STORIES") == "" {
			continue
		}
		t.Run(move.name, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t)
			moved := twoClusters(t, move.provider)
			shipped := moved.class().Name()
			old := moved.class().Clone()
			old.Set("metadata.name", "old")
			move.old(old)
			moved.objects = append(moved.objects, old)
			start := moved.with(inEveryCluster(set(classRef, "old")))
			if old.At(ourPatch) == nil {
				start = start.with(inEveryCluster(unset("spec.topology.variables")))
			} else if strings.HasSuffix(old.Text(ourPatch+".generatePatchesExtension"), otherExtension) {
				startOtherExtension(t, ns)
			}
			w := newWorld(t, ns, start)
			moved = moved.with(func(f *files) {
				for _, o := range f.objects {
					o.Set("metadata.namespace", ns.Name)
				}
			})
			first, second := moved.clusters()[0].Name(), moved.clusters()[1].Name()
			all := func(cluster string) map[partID]int {
				return map[partID]int{{cluster, "controlPlane", ""}: 1, {cluster, "machineDeployment", "md-0"}: 1}
			}

			w.approval(moved.clusters()[0], "2 machines")
			onlyClusters := files{objects: moved.clusters()}
			harness.Contains(t, w.against(onlyClusters, 0, "pin", "--write"), "The pins keep 4 machines in 2 Clusters")
			w.expect(start, nil)
			w.against(onlyClusters, 0, "diff", "--fail-on", "roll")
			w.expect(moved, nil)
			harness.Contains(t, w.run(0, "rollout", "status"), "the move to ClusterClass "+shipped, "2 held")
			ns.HasCondition(moved.clusters()[0], "RolloutHeld", "PinsHeld")

			upgraded := moved.with(func(f *files) { upgrade(t, f.clusters()[0]) })
			approval := w.approval(upgraded.clusters()[0], "2 machines")
			harness.Contains(t, w.against(files{objects: upgraded.clusters()}, 1, "diff"), "its pin lapses", approval)
			w.expect(upgraded.with(inCluster(set(allowRoll, `"`+approval+`"`))), all(first))

			removal := []string{"annotate", "clusters.cluster.x-k8s.io", second, "topopatch.io/pins-"}
			refusal, _ := ns.Kubectl(nil, removal...)
			harness.Contains(t, refusal, "[roll-not-approved]")
			ns.Accepted(nil, append(removal, "topopatch.io/allow-roll="+printedApproval.FindStringSubmatch(refusal)[1])...)
			w.expect(w.files, all(second))
		})
	}
}

// twoClusters returns a shipped class with two guarded Clusters, each of one machine for each part.
func twoClusters(t *testing.T, provider string) files {
	example := harness.Example(t, "examples/"+provider+"/cluster.yaml", nil)
	f := files{objects: append(harness.Load(t, "clusterclass/"+provider+"/clusterclass.yaml", nil), example...)}.with(sized(1, 1)...)
	noMachinePools := func(cluster object.Object) { delete(cluster.At("spec.topology.workers"), "machinePools") }
	setApart := func(cluster object.Object) { harness.SetApart(cluster) }
	return f.with(
		inCluster(noMachinePools, set(guard, `"true"`)),
		anotherCluster(set("metadata.name", "second")),
		inEveryCluster(setApart),
	)
}

// upgrade gives a Cluster and its images the next patch version.
func upgrade(t *testing.T, cluster object.Object) {
	text, err := files{objects: object.List{cluster}}.text()
	if err != nil {
		t.Fatal(err)
	}
	cluster["spec"] = harness.Parse(t, strings.ReplaceAll(string(text), cluster.Text(version), "v1.34.9"))[0]["spec"]
}
