package diff

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// tally counts what the generated edits came to.
type tally struct {
	sync.Mutex

	counts map[string]int
}

func (c *tally) add(format string, args ...any) {
	c.Lock()
	defer c.Unlock()
	c.counts[fmt.Sprintf(format, args...)]++
}

// A false alarm is counted, and fails the test only where live objects could have ruled it out.
func TestNoGeneratedEditRollsUnannounced(t *testing.T) {
	seeds, edits := 3, 10
	if os.Getenv("DIFF_ALL_STORIES") != "" {
		seeds, edits = 25, 20
	}
	total := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(total.counts)) {
			t.Logf("%4d %s", total.counts[name], name)
		}
		if total.counts["edits that rolled"] == 0 {
			t.Error("no edit rolled, so none could be missed")
		}
	})
	for seed := range seeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			w, diff := startRandom(t)
			g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			// The parts whose upgrade or deletion diff has announced, and that have yet to get it.
			announced := map[partID]bool{}
			for number := range edits {
				g.files = w.files
				e := g.draw()
				from, to := w.files, w.files.with(e.changes...)
				dir := harness.Kept(filepath.Join("diff", t.Name(), fmt.Sprint(number)))
				diff.must(os.MkdirAll(dir, 0o700))
				predictions := diff.predict(dir, from, to)
				observed, refusal := w.make(to)
				if refusal != "" {
					t.Fatalf("%d, %s: %s", number, e.name, refusal)
				}
				state := w.settled["demo"]
				g.isUpgrading = !state.isDone && (g.isUpgrading || strings.Contains(e.name, "version v"))
				t.Log(number, e.name, observed)
				total.add("edits")
				if observed.has(replaced) || observed.has(deleted) {
					total.add("edits that rolled")
				}
				for way, predicted := range predictions {
					for _, fault := range weigh(way, predicted, observed, state, announced, total) {
						t.Errorf("%d, %s, from %s: %s\npredicted %s\n%s", number, e.name, way, fault, predicted.outcomes(), predicted.transcript)
					}
				}
			}
		})
	}
}

func startRandom(t *testing.T) (*world, predictor) {
	w := &world{t: t, ns: harness.NewNamespace(t), settled: map[string]settlement{}}
	start := files{objects: harness.Load(t, "tests/conformance/diff/testdata/random.yaml", map[string]string{"EXTENSION": w.ns.Name})}
	config := start.template("ExtensionConfig/")
	ours := config.Clone()
	ours.Set("metadata.name", "topopatch")
	address := w.ns.Get(ours).At("spec.clientConfig")
	config.Set("spec.clientConfig", address)
	config.Set("spec.namespaceSelector.matchLabels", object.Object{"kubernetes.io/metadata.name": w.ns.Name})
	t.Cleanup(func() { _ = harness.Server.Client.Delete(context.Background(), config.Unstructured()) })
	for _, o := range start.objects[1:] {
		o.Set("metadata.namespace", w.ns.Name)
	}
	w.make(start.withoutClusters())
	w.make(start)

	diff := newPredictor(t, w.ns)
	bundle, err := base64.StdEncoding.DecodeString(address.Text("caBundle"))
	diff.must(err)
	authority := diff.save(t.TempDir(), "ca.crt", bundle)
	diff.flags = []string{"--extension", w.ns.Name + "=" + address.Text("url"), "--extension-ca", authority}
	return w, diff
}

func rolls(verdict string) bool { return verdict == replaced || verdict == deleted }

// weigh returns the rolls that a prediction missed, and counts its false alarms by their kind.
func weigh(way string, got prediction, observed outcomes, state settlement, announced map[partID]bool, total *tally) (faults []string) {
	if got.exitCode != 0 {
		return []string{fmt.Sprint("the exit code is ", got.exitCode)}
	}
	predicted := got.outcomes()
	for id, want := range observed {
		o := predicted[id]
		switch isMissed := rolls(want.Verdict) && (!rolls(o.Verdict) || o.Machines != unknown && o.Machines < want.Machines); {
		case isMissed && way == fromFiles && announced[id]:
			total.add("from files, parts that rolled later than announced")
		case isMissed:
			total.add("from %s, MISSED ROLLS", way)
			faults = append(faults, fmt.Sprintf("%s is %s, not %s", id, want, o))
		}
		if way == fromFiles && rolls(want.Verdict) && !state.lags(id) {
			delete(announced, id)
		}
	}
	for _, part := range got.Clusters[0].Parts {
		id := partID{"demo", part.Part, part.Name}
		if !rolls(part.Verdict) || rolls(observed[id].Verdict) {
			continue
		}
		_, exists := state.parts[id]
		kind := "unexplained"
		switch reasons := strings.Join(part.Reasons, " "); {
		case state.lags(id) || part.Verdict == deleted && exists:
			kind = "the upgrade or deletion is queued"
			announced[id] = announced[id] || way == fromFiles
		case strings.Contains(reasons, "assumed") && strings.Contains(reasons, "lifted"):
			kind = "assumed for a lifted brake"
		case strings.Contains(reasons, "assumed"):
			kind = "assumed for a default"
		case strings.Contains(reasons, "kubeadm init"):
			kind = "only the first machine, or all but that"
		case !state.isDone:
			kind = "a brake won the race with another edit"
		}
		total.add("from %s, false alarms: %s", way, kind)
		if kind == "unexplained" && way != fromFiles {
			faults = append(faults, fmt.Sprintf("%s does not roll", id))
		}
	}
	return faults
}
