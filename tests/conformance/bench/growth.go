package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"topopatch/tests/conformance/internal/object"
)

// fleetPools is the number of pools in each Cluster of a fleet.
const fleetPools = 5

var fleetSizes = [2]int{200, 2000}

// usage is what a command, or a load on a server of its own, took.
type usage struct {
	time   span
	memory mebibytes
}

func printGrowth(name, time string, usages [2]usage) {
	growth(name+", "+time, usages[0].time, usages[1].time)
	growth(name+", peak memory", usages[0].memory, usages[1].memory)
}

// pools measures one Cluster with many pools.
func (b *bench) pools() error {
	request, err := b.request()
	if err != nil {
		return err
	}
	var served, rendered [2]usage
	for i, pools := range []int{100, 1000} {
		log.Printf("%d pools", pools)
		if served[i], err = b.serveAlone(withPools(request, pools)); err != nil {
			return err
		}
		cluster, err := b.writeClusters(1, pools)
		if err != nil {
			return err
		}
		if rendered[i], err = b.render(cluster, pools); err != nil {
			return err
		}
	}
	table("", "100 pools", "1,000 pools", "Growth", "Target")
	printGrowth("Both hooks", "CPU", served)
	printGrowth("`render`", "time", rendered)
	return nil
}

// serveAlone calls both hooks of a fresh server, one call at a time.
func (b *bench) serveAlone(request object.Object) (usage, error) {
	p, err := b.newPlane()
	if err != nil {
		return usage{}, err
	}
	defer p.Stop()
	s, err := p.startTopopatch(b.topopatch)
	if err != nil {
		return usage{}, err
	}
	patched, round, err := s.reconcile(request, ourPatches)
	if err != nil {
		return usage{}, err
	}
	spent, err := s.load(1, b.duration, append(round, call{validateTopology, ourValidator, encode(toValidate(patched))})...)
	if err != nil {
		return usage{}, err
	}
	memory, err := memoryOf(s.pid)
	return usage{spent.cpu, memory.peak}, err
}

// offline measures the commands, on one Cluster and on fleets.
func (b *bench) offline() error {
	one, err := b.render(clusterFile, len(b.cluster.Items(poolsPath)))
	if err != nil {
		return err
	}
	var rendered, compared [2]usage
	for i, size := range fleetSizes {
		log.Printf("%d Clusters in files", size)
		if rendered[i], compared[i], err = b.renderAndDiff(size); err != nil {
			return err
		}
	}
	clusters, err := b.withoutOverrides().writeClusters(fleetSizes[1], fleetPools)
	if err != nil {
		return err
	}
	plain, err := b.diff(clusters, fleetSizes[1])
	if err != nil {
		return err
	}
	table("", "200 Clusters", "2,000 Clusters", "Growth", "Target")
	printGrowth("`render`", "time", rendered)
	printGrowth("`diff`", "time", compared)
	table("", "topopatch", "Target")
	limit("`render` of one Cluster", one.time, span(50*time.Millisecond))
	limit("`diff` of a class change over 2,000 Clusters, time", compared[1].time, span(5*time.Second))
	limit("The same, peak memory", compared[1].memory, 500)
	limit("The same for pools that override nothing, time", plain.time, span(5*time.Second))
	return nil
}

func (b *bench) renderAndDiff(size int) (rendered, compared usage, err error) {
	clusters, err := b.writeClusters(size, fleetPools)
	if err == nil {
		rendered, err = b.render(clusters, size*fleetPools)
	}
	if err == nil {
		compared, err = b.diff(clusters, size)
	}
	return rendered, compared, err
}

// withoutOverrides returns the benchmark for a Cluster whose pools all take its own workerConfig.
func (b bench) withoutOverrides() *bench {
	b.cluster = b.cluster.Clone()
	for _, pool := range b.cluster.Items(poolsPath) {
		delete(pool, "variables")
	}
	return &b
}

// diff compares a fleet with the same under a class that has one more command for workers.
func (b *bench) diff(clusters string, size int) (usage, error) {
	changed, err := b.withCommand()
	if err != nil {
		return usage{}, err
	}
	workers := size * fleetPools * int(b.cluster.Items(poolsPath)[0].Int("replicas"))
	total := expectation{fmt.Sprint(workers, " machines replaced"), 1}
	return b.command(total, "diff", "--from", b.classFile, clusters, "--to", changed.classFile)
}

func (b *bench) render(clusters string, pools int) (usage, error) {
	return b.command(expectation{"\nkind: MachineDeployment\n", pools}, "render", "-f", b.classFile, clusters)
}

// expectation is a text that a command must print, at least so many times.
type expectation struct {
	text  string
	times int
}

// command runs topopatch for half the duration, three times at least, and returns the median run.
func (b *bench) command(want expectation, args ...string) (usage, error) {
	var runs []usage
	for start := time.Now(); len(runs) < 3 || time.Since(start) < b.duration/2; {
		used, err := b.once(want, args)
		if err != nil {
			return usage{}, err
		}
		runs = append(runs, used)
	}
	slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.time, b.time) })
	return runs[len(runs)/2], nil
}

// once sends the output to a file. Growing a buffer for hundreds of megabytes would slow the command.
func (b *bench) once(want expectation, args []string) (usage, error) {
	stdout, err := os.Create(filepath.Join(b.dir, "output"))
	if err != nil {
		return usage{}, err
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	cmd := exec.Command(b.topopatch, args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	used, err := watch(cmd)
	if err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%.2000s", cmd, err, &stderr)
	}
	printed, err := os.ReadFile(stdout.Name())
	if got := bytes.Count(printed, []byte(want.text)); err == nil && got < want.times {
		err = fmt.Errorf("%s printed %q %d times, want %d:\n%.2000s", cmd, want.text, got, want.times, printed)
	}
	return used, err
}

// watch runs cmd and follows its peak memory. What wait4 reports is never below this process's own.
func watch(cmd *exec.Cmd) (used usage, err error) {
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return used, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			used.time = span(time.Since(start))
			return used, err
		case <-time.After(5 * time.Millisecond):
			if memory, err := memoryOf(cmd.Process.Pid); err == nil {
				used.memory = memory.peak
			}
		}
	}
}
