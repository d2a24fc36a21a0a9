package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"topopatch/tests/conformance/internal/object"
)

const (
	// steady keeps a server busy without a queue. crowd is Cluster API's default concurrency.
	steady, crowd = 2, 50
	// The extensions and the floor take turns, since a shared machine's speed drifts.
	turns = 5
	// settling lets a server's caches fill before its idle memory is read.
	settling = 5 * time.Second

	ourValidator = "nutanix-validate-v2"
)

var poolCounts = [2]int{2, 20}

// patcher is one entry of a class's patches.
type patcher struct{ handler, onlyVariable string }

var ourPatches = []patcher{{"nutanix-patches-v2", ""}}

// carenPatches returns CAREN's newest handlers. It serves those of its last release too.
func carenPatches(s *server) []patcher {
	var patches []patcher
	for _, part := range []string{"cluster", "worker"} {
		newest := patcher{onlyVariable: part + "Config"}
		for _, handler := range s.discovered.Items("handlers") {
			if name := handler.Text("name"); strings.HasPrefix(name, "nutanix"+part+"v") && strings.HasSuffix(name, "configpatch-gp") {
				newest.handler = max(newest.handler, name)
			}
		}
		log.Print("CAREN's handler is ", newest.handler)
		patches = append(patches, newest)
	}
	return patches
}

// contender is one extension, and its figures. The arrays follow poolCounts.
type contender struct {
	*server
	patches   []patcher
	validator string

	patch, validate [2]span
	p99             span
	idle            footprint
	peak            mebibytes
}

// hooks measures both extensions on the same requests.
func (b *bench) hooks() error {
	request, err := b.request()
	if err != nil {
		return err
	}
	p, err := b.newPlane()
	if err != nil {
		return err
	}
	defer p.Stop()
	if err := b.manage(p, clusterIn(request)); err != nil {
		return err
	}

	s, err := p.startTopopatch(b.topopatch)
	if err != nil {
		return err
	}
	ours, theirs := &contender{server: s, patches: ourPatches, validator: ourValidator}, &contender{}
	all := []*contender{ours}
	if b.caren != "" {
		if theirs.server, err = p.startCAREN(b.caren); err != nil {
			return err
		}
		theirs.patches, all = carenPatches(theirs.server), append(all, theirs)
	}
	var floors [2]span
	for i, pools := range poolCounts {
		log.Printf("%d pools", pools)
		if floors[i], err = b.measure(all, i, withPools(request, pools)); err != nil {
			return err
		}
	}

	table("", "CAREN", "topopatch", "Ratio", "Target")
	for i, pools := range poolCounts {
		compare(fmt.Sprintf("CPU per reconcile, %d pools", pools), theirs.patch[i], ours.patch[i], 100)
	}
	const deadline = span(200 * time.Millisecond)
	row(append(sideBySide(fmt.Sprintf("99th percentile, %d pools, %d in flight", poolCounts[1], crowd), theirs.p99, ours.p99),
		verdict(fmt.Sprint("under ", deadline), ours.p99 < deadline))...)
	row(append(sideBySide("Memory, idle", theirs.idle.now, ours.idle.now), "")...)
	row(append(sideBySide("The same, without the pages of the binary", theirs.idle.anonymous, ours.idle.anonymous), "")...)
	row(append(sideBySide("Memory, peak", theirs.peak, ours.peak), "")...)

	table("CPU per call", "Request", "Floor", "GeneratePatches", "ValidateTopology")
	for i, pools := range poolCounts {
		body, floor := encode(withPools(request, pools)), floors[i]
		row(fmt.Sprint(pools, " pools"), fmt.Sprint(len(body)/1024, " KiB"), floor, ours.patch[i], ours.validate[i])
	}
	return nil
}

// manage starts an API server that holds cluster and our class. CAREN reads the Cluster from it.
func (b *bench) manage(p *plane, cluster object.Object) error {
	log.Print("starting an API server")
	if err := p.startAPIServer(); err != nil {
		return err
	}
	class, namespace := b.class.OfKind("ClusterClass")[0], cluster.Text("metadata.namespace")
	cluster.Set("spec.topology.classRef", fields{"name": class.Name(), "namespace": class.Text("metadata.namespace")})
	// Nearly every call is for a running Cluster. A new one would first wait for its key.
	cluster.Set("spec.controlPlaneRef", fields{"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "KubeadmControlPlane", "name": cluster.Name()})
	if namespace != "default" {
		if err := p.create(fields{"apiVersion": "v1", "kind": "Namespace", "metadata": fields{"name": namespace}}); err != nil {
			return err
		}
	}
	return p.create(class, cluster)
}

// measure takes the figures for the request with poolCounts[size] pools, and returns its floor.
func (b *bench) measure(all []*contender, size int, request object.Object) (floor span, err error) {
	patched, rounds := make([]object.Object, len(all)), make([][]call, len(all))
	for i, c := range all {
		if patched[i], rounds[i], err = c.reconcile(request, c.patches); err != nil {
			return 0, err
		}
	}
	if size == 0 {
		// After one reconcile, so that nothing is saved by being lazy.
		time.Sleep(settling)
		for _, c := range all {
			if c.idle, err = memoryOf(c.pid); err != nil {
				return 0, err
			}
		}
	}
	for range turns {
		for i, c := range all {
			if err := c.takeTurn(size, b.duration/turns, rounds[i], patched[i]); err != nil {
				return 0, err
			}
		}
		once, err := b.floorOf(encode(request))
		if floor += once / turns; err != nil {
			return 0, err
		}
	}
	if size == len(poolCounts)-1 {
		for i, c := range all {
			spent, loadErr := c.load(crowd, b.duration, rounds[i]...)
			memory, memoryErr := memoryOf(c.pid)
			if err := errors.Join(loadErr, memoryErr); err != nil {
				return 0, err
			}
			c.p99, c.peak = spent.p99, memory.peak
		}
	}
	return floor, nil
}

// takeTurn adds one turn's share to the mean CPU times.
func (c *contender) takeTurn(size int, duration time.Duration, round []call, patched object.Object) error {
	spent, err := c.load(steady, duration, round...)
	if c.patch[size] += spent.cpu / turns; err != nil || c.validator == "" {
		return err
	}
	spent, err = c.load(steady, duration/2, call{validateTopology, c.validator, encode(toValidate(patched))})
	c.validate[size] += spent.cpu / turns
	return err
}

// reconcile runs the patches in order, each on the result of the last, and returns their calls.
func (s *server) reconcile(request object.Object, patches []patcher) (patched object.Object, round []call, err error) {
	patched, round = request, make([]call, len(patches))
	for i, p := range patches {
		if patched, round[i], err = s.patch(patched, p.handler, p.onlyVariable); err != nil {
			return nil, nil, err
		}
	}
	return patched, round, nil
}

func (b *bench) floorOf(body []byte) (span, error) {
	cmd := exec.Command(b.floor)
	cmd.Stdin = bytes.NewReader(body)
	output, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("measuring the floor: %w", err)
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	return span(seconds * float64(time.Second)), err
}

// compare prints a cost that must be at most CAREN's divided by share.
func compare[T span | mebibytes](name string, theirs, ours, share T) {
	target := fmt.Sprintf("1/%d", int(share))
	if theirs != 0 {
		target = verdict(target, ours*share <= theirs)
	}
	row(append(sideBySide(name, theirs, ours), target)...)
}

// sideBySide takes a zero for a figure that was not measured.
func sideBySide[T span | mebibytes](name string, theirs, ours T) []any {
	if theirs == 0 {
		return []any{name, "not run", ours, ""}
	}
	ratio := float64(theirs) / float64(ours)
	if ratio < 10 {
		return []any{name, theirs, ours, fmt.Sprintf("1/%.1f", ratio)}
	}
	return []any{name, theirs, ours, fmt.Sprintf("1/%.0f", ratio)}
}
