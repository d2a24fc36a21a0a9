package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// gitops measures a pull request that scales one overlay of many.
func (b *bench) gitops() error {
	overlays := fleetSizes[0]
	log.Printf("%d overlays", overlays)
	ours, alone, err := b.pullRequest(overlays, 3)
	if err != nil {
		return err
	}
	factor := float64(ours) / float64(alone)
	table("", "kustomize alone", "`diff --git`", "Ratio", "Target")
	row("A change to one of 200 overlays", alone, ours, fmt.Sprintf("%.2f", factor), verdict("at most 1.25", factor <= 1.25))
	return nil
}

// pullRequest returns the median times of `diff --git`, and of building both sides on every core.
func (b *bench) pullRequest(overlays, runs int) (ours, alone span, err error) {
	dir, kustomize := filepath.Join(b.dir, "fleet"), os.Getenv("KUSTOMIZE")
	write := func(name, text string) {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	overlay := func(number, workers int) {
		write(fmt.Sprintf("clusters/%d/kustomization.yaml", number), fmt.Sprintf(`resources: [../base]
nameSuffix: "-%d"
patches:
- target: {kind: Cluster}
  patch: '- {op: replace, path: /spec/topology/workers/machineDeployments/0/replicas, value: %d}'
`, number, workers))
	}
	git := func(args ...string) {
		err = errors.Join(err, exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Bench", "-c", "user.email=bench@example.com"}, args...)...).Run())
	}
	write("clusters/base/kustomization.yaml", "resources: [cluster.yaml]\n")
	err = errors.Join(err, writeManifest(filepath.Join(dir, "clusters/base/cluster.yaml"), b.cluster), writeManifest(filepath.Join(dir, "clusters/class.yaml"), b.class...))
	for number := range overlays {
		overlay(number, 3)
	}
	git("init")
	git("add", ".")
	git("commit", "--message", "Start")
	overlay(0, 4)
	err = errors.Join(err, os.Setenv("PATH", filepath.Dir(kustomize)+":"+os.Getenv("PATH")))

	var times [2][]span
	for run := 0; run < runs && err == nil; run++ {
		var builds errgroup.Group
		builds.SetLimit(runtime.NumCPU())
		start := time.Now()
		for number := range 2 * overlays {
			builds.Go(exec.Command(kustomize, "build", filepath.Join(dir, "clusters", fmt.Sprint(number%overlays))).Run)
		}
		err = builds.Wait()
		times[1] = append(times[1], span(time.Since(start)))
		want := expectation{fmt.Sprintf("1 of %d Clusters changes", overlays), 1}
		used, diffErr := b.once(want, []string{"diff", "--git", "HEAD", filepath.Join(dir, "clusters")})
		times[0], err = append(times[0], used.time), errors.Join(err, diffErr)
	}
	if err != nil {
		return 0, 0, err
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][runs/2], times[1][runs/2], nil
}
