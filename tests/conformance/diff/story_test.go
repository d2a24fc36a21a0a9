package diff

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// A story is a run of edits to the same Clusters, each on top of the last one that was accepted.
// That costs far less than a Cluster for each edit.
type story struct {
	name           string
	class, example string
	// start is what differs from those two files at first.
	start []change
	// sample puts it in the default run. tests/slow/diff/run has the rest.
	sample bool
	// thorough also judges the Cluster's creation, and dumps as the manual says.
	thorough bool
	// foreign starts the other extension.
	foreign bool
	edits   []edit
}

type edit struct {
	name    string
	changes []change
	// blind holds the ways in which diff cannot tell what the edit does. It may then predict the
	// replacement of more machines, but never of fewer.
	blind []string
	// guarded turns on topopatch's webhook, for the rest of the story.
	guarded bool
	// managedFields has kubectl put them in the dump.
	managedFields bool
	// unjudged marks an edit that only prepares the next.
	unjudged bool
}

func do(name string, changes ...change) edit { return edit{name: name, changes: changes} }

func (e edit) atMost(ways ...string) edit {
	e.blind = ways
	return e
}

func (e edit) underOurWebhook() edit {
	e.guarded = true
	return e
}

func (e edit) withManagedFields() edit {
	e.managedFields = true
	return e
}

func prepare(changes ...change) edit { return edit{name: "prepare", changes: changes, unjudged: true} }

// world is a story's namespace.
type world struct {
	t       *testing.T
	ns      *harness.Namespace
	files   files
	settled map[string]settlement
}

// tell plays a story, and returns what each edit did.
func (s story) tell(t *testing.T) (history []outcomes) {
	w := &world{t: t, ns: harness.NewNamespace(t), settled: map[string]settlement{}}
	example := harness.Example(t, s.example, nil)
	harness.SetApart(harness.One(t, example, "Cluster"))
	start := files{objects: append(harness.Load(t, s.class, nil), example...)}.with(s.start...)
	for _, o := range start.objects {
		o.Set("metadata.namespace", w.ns.Name)
	}
	if s.foreign {
		startOtherExtension(t, w.ns)
	}
	w.make(start.withoutClusters())

	diff := newPredictor(t, w.ns)
	create := do("create", func(f *files) { *f = start })
	create.unjudged = !s.thorough
	for _, e := range append([]edit{create}, s.edits...) {
		to := w.files.with(e.changes...)
		if e.guarded {
			probe := w.files.clusters()[0].Clone()
			probe.Set(workerConfig+".kubeletConfiguration.evictionHard[memory.available]", "lots")
			w.ns.Guard(probe)
		}
		if e.unjudged {
			w.make(to)
			continue
		}
		dir := harness.Kept(filepath.Join("diff", s.name, unsafe.ReplaceAllString(e.name, "-")))
		diff.must(os.MkdirAll(dir, 0o700))
		// The category has some seventy kinds, which are too slow to list for every edit.
		kinds := kindsInUse(to)
		if s.thorough {
			kinds = "cluster-api"
		}
		predictions := diff.predict(dir, w.files, to, kinds, fmt.Sprint("--show-managed-fields=", s.thorough || e.managedFields))
		observed, refusal := w.make(to)
		diff.save(dir, "observed.txt", []byte(fmt.Sprintln(observed, refusal)))
		history = append(history, observed)
		t.Run(e.name, func(t *testing.T) {
			t.Log(observed, refusal)
			for way, predicted := range predictions {
				judge(t, way, predicted, observed, slices.Contains(e.blind, way))
			}
		})
	}
	return history
}

var unsafe = regexp.MustCompile(`\W+`)

// make applies files and returns what came of it. A refused edit is then taken back.
func (w *world) make(to files) (observed outcomes, refusal string) {
	denial := w.apply(w.files, to)
	observed = outcomes{}
	for name, after := range w.settle(to) {
		maps.Copy(observed, after.since(w.settled[name]))
		w.settled[name] = after
		switch {
		case denial != nil:
			refusal, observed[partID{name, "cluster", ""}] = denial.Error(), outcome{Verdict: refused}
		case after.refusal != "":
			refusal, observed[partID{name, refusedPart(after.refusal), ""}] = after.refusal, outcome{Verdict: refused}
		}
	}
	if refusal == "" {
		w.files = to
	} else if denial == nil {
		if err := w.apply(to, w.files); err != nil {
			w.t.Fatalf("taking a refused edit back: %v", err)
		}
		w.settled = w.settle(w.files)
	}
	return observed, refusal
}

// refusedPart reads which part the topology controller could not write.
func refusedPart(message string) string {
	if strings.Contains(message, "ControlPlane") && !strings.Contains(message, "got failure response") {
		return "controlPlane"
	}
	return "cluster"
}

// apply applies the objects that differ, as they are saved. It stops at the first refusal.
func (w *world) apply(from, to files) error {
	text, err := to.text()
	if err != nil {
		w.t.Fatal(err)
	}
	objects := harness.Parse(w.t, string(text))
	// Templates, then classes, then Clusters.
	rank := map[string]int{"ClusterClass": 1, "Cluster": 2}
	slices.SortStableFunc(objects, func(a, b object.Object) int { return rank[a.Kind()] - rank[b.Kind()] })
	// A Cluster needs no touch if its own edit came last and gave it a new generation.
	touches := 0
	edited := map[string]bool{}
	for _, o := range objects {
		i := slices.Index(from.objects.IDs(), o.ID())
		if i >= 0 && from.asJSON == to.asJSON && reflect.DeepEqual(from.objects[i], o) {
			continue
		}
		var denial error
		w.ns.Eventually(func(context.Context) error {
			// A webhook's cache may not have the class yet.
			if _, denial = w.ns.DryRun(o); denial != nil && (!lasting.MatchString(denial.Error()) || strings.Contains(denial.Error(), "Internal error")) {
				return denial
			}
			return nil
		})
		if denial != nil {
			return denial
		}
		switch {
		case o.Kind() == "Cluster" && i >= 0:
			generation := w.ns.Get(o).Int("metadata.generation")
			w.ns.Apply(o)
			edited[o.Name()] = w.ns.Get(o).Int("metadata.generation") > generation
			continue
		case o.Kind() == "Cluster":
			edited[o.Name()] = true
		case o.Kind() == "ExtensionConfig":
			w.ns.Apply(o)
			w.ns.WaitFor(o, func(live object.Object) error {
				_, err := harness.CurrentCondition(live, "Discovered")
				return err
			})
			// It is registered just after that is written.
			touches = 1
			continue
		case o.Kind() == "ClusterClass" && o.At("metadata.annotations")[core+"/paused"] != nil:
			// It does not get ready. Its controller must have seen the pause before the next edit.
			if err := w.ns.TryApply(o); err != nil {
				return err
			}
			liveCluster{w.t, w.ns, ""}.whenPauseIsSeen(nil, o)
			touches = 1
			continue
		case o.Kind() != "ClusterClass" && i >= 0:
			// Templates are read from a cache that nothing shows, so a second reconcile follows.
			touches = 1
		}
		w.ns.Apply(o)
	}
	for _, o := range to.clusters() {
		cluster := liveCluster{w.t, w.ns, o.Name()}
		if !edited[o.Name()] {
			cluster.touch()
		}
		for range touches {
			cluster.reconciled()
			cluster.touch()
		}
	}
	return nil
}

func (w *world) settle(f files) map[string]settlement {
	all := map[string]settlement{}
	for _, cluster := range f.clusters() {
		all[cluster.Name()] = liveCluster{w.t, w.ns, cluster.Name()}.settle()
	}
	return all
}
