package diff

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const releasing = "metadata.annotations[topopatch.io/releasing]"

// Six Clusters are released by the command and four by the controller, and each of those is killed once.
func TestTenPinnedClustersAreReleasedTwoAtATime(t *testing.T) {
	if os.Getenv("DIFF_ALL_STORIES") == "" {
		t.Skip("tests/slow/diff/run has this test")
	}
	start := twoClusters(t, "docker")
	first := start.clusters()[0]
	start = start.withoutClusters()
	for i := range 10 {
		cluster := first.Clone()
		cluster.Set("metadata.name", fmt.Sprint("c", i))
		cluster.Set("metadata.labels.by", map[bool]string{true: "command", false: "window"}[i < 6])
		start.objects = append(start.objects, cluster)
	}
	w := newWorld(t, harness.NewNamespace(t), start)
	c0 := liveCluster{t, w.ns, "c0"}

	edited := start.with(inClass(inlinePatch("echo edited")))
	approval := w.approval(edited.class(), "this replaces 10 machines in 10 Clusters")
	harness.Contains(t, w.against(edited.withoutClusters(), 1, "diff"), approval)
	w.against(edited.withoutClusters(), 0, "pin", "--write", "--reason", "ticket 7")
	harness.Contains(t, w.run(0, "rollout", "release", "--all"), "Leaving 10 pins")
	w.expect(edited, nil)
	harness.Contains(t, w.run(0, "rollout", "status"), "ticket 7", "10 held, 0 rolling")

	w.expect(edited.with(inCluster(set(md0+".replicas", "2"))), nil)
	c0.remediate()
	w.expect(w.files, nil)

	// A damaged pin, which only gets past a webhook that is off, stops the hook and replaces nothing.
	w.ns.Accepted(nil, "label", "namespace", w.ns.Name, "conformance.topopatch.io/webhook-")
	stored := w.ns.Get(c0.ref()).Text(pins)
	annotate := func(value string) {
		w.ns.Eventually(func(ctx context.Context) error {
			return mergePatch(ctx, c0.ref(), `{"metadata": {"annotations": {"topopatch.io/pins": %q}}}`, value)
		})
		c0.touch()
	}
	annotate(stored[4:])
	harness.Contains(t, w.ns.Refused(c0.ref()), "[invalid-pin]", "is damaged")
	annotate(stored)
	w.expect(w.files, nil)
	probe := w.files.clusters()[0].Clone()
	probe.Set(pins, "damaged")
	w.ns.Guard(probe)

	byCommand := []string{"rollout", "release", "-l", "by=command", "--at-once", "2"}
	harness.Contains(t, w.run(1, append(byCommand, "--timeout", "3s")...), "did not finish within 3s", "Still pinned: 4 Clusters")
	killed := harness.Topopatch(w.command(byCommand...)...)
	c0.must(killed.Start())
	w.finishWave("c0", "c1")
	w.awaitWave("c2", "c3")
	c0.must(killed.Process.Kill())
	_ = killed.Wait() // It was killed.
	var printed bytes.Buffer
	resumed := harness.Topopatch(w.command(byCommand...)...)
	resumed.Stdout, resumed.Stderr = &printed, &printed
	c0.must(resumed.Start())
	w.finishWave("c2", "c3")
	w.finishWave("c4", "c5")
	if err := resumed.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &printed)
	}
	t.Log(&printed)

	window := func(days ...time.Weekday) {
		var names []string
		for _, day := range days {
			names = append(names, day.String())
		}
		w.ns.Accepted(nil, "annotate", "--overwrite", "clusters.cluster.x-k8s.io", "-l", "by=window",
			"topopatch.io/maintenance-window="+strings.Join(names, ",")+" 00:00-24:00 UTC")
	}
	today := time.Now().UTC().Weekday()
	for i := 6; i < 10; i++ {
		liveCluster{t, w.ns, fmt.Sprint("c", i)}.bootWorkers()
	}
	window((today + 3) % 7)
	w.run(0, "rollout", "approve", "-l", "by=window")
	w.stays()
	window(today, (today+1)%7)
	w.awaitWave("c6")
	harness.KillExtension(t, "--releases-at-once=2")
	w.finishWave("c6", "c7")
	w.finishWave("c8", "c9")
	w.awaitWave()
	harness.Contains(t, w.run(0, "rollout", "status"), "10 Clusters: 0 held, 0 rolling")
	for _, cluster := range w.files.clusters() {
		w.ns.WaitFor(cluster, func(live object.Object) error {
			if live.Text(pins) != "" || live.At("status.conditions[RolloutHeld]") != nil {
				return fmt.Errorf("%s still has a pin or its condition", live.ID())
			}
			return nil
		})
	}
}

// beingReleased returns the names of the Clusters whose release has begun and not finished.
func (w *world) beingReleased() (names []string) {
	for _, cluster := range w.files.clusters() {
		if w.ns.Get(cluster).Text(releasing) != "" {
			names = append(names, cluster.Name())
		}
	}
	return names
}

// awaitWave waits until just these Clusters are being released, and checks that no other follows.
func (w *world) awaitWave(names ...string) {
	w.t.Helper()
	w.ns.Eventually(func(context.Context) error {
		if got := w.beingReleased(); !slices.Equal(got, names) {
			return fmt.Errorf("%q are being released, want %q", got, names)
		}
		return nil
	})
	w.stays(names...)
}

// stays gives the controller two rounds in which to release a Cluster that it must not.
func (w *world) stays(names ...string) {
	w.t.Helper()
	time.Sleep(7 * time.Second)
	if got := w.beingReleased(); !slices.Equal(got, names) {
		w.t.Fatalf("%q are being released, want %q", got, names)
	}
}

// finishWave checks that the workers of a wave are replaced, and has the new ones become available.
func (w *world) finishWave(names ...string) {
	w.t.Helper()
	w.awaitWave(names...)
	for _, name := range names {
		cluster := liveCluster{w.t, w.ns, name}
		cluster.unpauseWorkers()
		cluster.touch()
		after := cluster.settle()
		for id, o := range after.since(w.settled[name]) {
			if (o.Verdict == replaced) != (id.name == "md-0") {
				w.t.Fatalf("%s is %s", id, o.Verdict)
			}
		}
		w.settled[name] = after
		cluster.bootWorkers()
	}
}

func (c liveCluster) workers() object.List {
	return slices.DeleteFunc(c.list("Machine"), func(machine object.Object) bool { return machine.Text(deploymentName) == "" })
}

// bootWorkers takes the Machine controller's place, which would wait for nodes.
func (c liveCluster) bootWorkers() {
	for _, machine := range c.workers() {
		c.must(mergePatch(c.t.Context(), machine, `{"metadata": {"annotations": {"%s/paused": ""}}}`, core))
		c.whenPauseIsSeen(nil, machine)
		c.setConditions(machine, "True", "Paused", "Ready", "Available", "UpToDate")
	}
}

// unpauseWorkers lets the Machine controller delete the Machines that bootWorkers has paused.
func (c liveCluster) unpauseWorkers() {
	for _, machine := range c.workers() {
		c.must(client.IgnoreNotFound(mergePatch(c.t.Context(), machine, `{"metadata": {"annotations": {"%s/paused": null}}}`, core)))
	}
}

// remediate takes a health check's place, and waits until the MachineSet has replaced the Machine.
func (c liveCluster) remediate() {
	machine := c.workers()[0]
	c.ns.Eventually(func(context.Context) error {
		workers := c.workers()
		i := slices.Index(workers.IDs(), machine.ID())
		if i < 0 {
			return nil
		}
		if live := workers[i]; live.Text("metadata.deletionTimestamp") == "" && live.At("status.conditions[OwnerRemediated]") == nil {
			c.setConditions(machine, "False", "HealthCheckSucceeded", "OwnerRemediated")
		}
		return fmt.Errorf("%s is not remediated", machine.ID())
	})
}

func (c liveCluster) setConditions(o object.Object, status string, types ...string) {
	var conditions []string
	for _, name := range types {
		conditions = append(conditions, fmt.Sprintf(`{"type": %q, "status": %q, "reason": "Test", "message": "", "lastTransitionTime": %q}`,
			name, status, time.Now().Format(time.RFC3339)))
	}
	c.setStatus(o, `{"conditions": [`+strings.Join(conditions, ",")+`]}`)
}
