package diff

import (
	"slices"
	"testing"

	"topopatch/tests/conformance/internal/harness"
)

func TestExplainAndPruneReadALiveCluster(t *testing.T) {
	t.Parallel()
	w, diff := startRandom(t)
	live := []string{"--from-cluster", "--kubeconfig", diff.kubeconfig, "--namespace", w.ns.Name}
	explain := harness.Topopatch(slices.Concat([]string{"explain", "demo/KubeadmControlPlane", "spec.version"}, live, diff.flags)...)
	printed, err := explain.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	harness.Contains(t, string(printed), "spec.topology.version", "at Cluster demo")

	text, err := w.files.withoutClusters().text()
	diff.must(err)
	class := diff.save(t.TempDir(), "class.yaml", text)
	for _, prunes := range []bool{false, true} {
		args := append(slices.Clone(live), "--to", class)
		if prunes {
			args = append(args, "--prune")
		}
		if got := diff.run(args...); got.exitCode != 0 || got.outcomes().has(deleted) != prunes {
			t.Errorf("%s\n%s", got.outcomes(), got.transcript)
		}
	}
}
