// Command bench measures topopatch against its targets, and prints the figures as Markdown.
//
// benches/run builds and starts it. It lives in this module for the sake of its API server.
// docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"topopatch/tests/conformance/internal/harness"
)

// bench is what every section works with.
type bench struct {
	topopatch, floor, caren string
	// recorded is the path of a GeneratePatches request to send instead of the workload's.
	recorded string
	// duration is how long each load lasts.
	duration time.Duration
	// dir holds the logs and the generated manifests.
	dir string
	workload
}

var sections = []struct {
	name string
	run  func(*bench) error
}{
	{"hooks", (*bench).hooks},
	{"pools", (*bench).pools},
	{"pins", (*bench).pins},
	{"offline", (*bench).offline},
	{"gitops", (*bench).gitops},
	{"fleet", (*bench).fleet},
	{"webhook", (*bench).webhook},
	{"addons", (*bench).addons},
	{"preflight", (*bench).preflight},
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{topopatch: os.Getenv("TOPOPATCH_BIN"), floor: os.Getenv("FLOOR_BIN")}
	var all []string
	for _, section := range sections {
		all = append(all, section.name)
	}
	flag.StringVar(&b.caren, "caren", "", "the `path` of a CAREN v0.50 binary, to measure in the same run")
	flag.StringVar(&b.recorded, "request", "", "the `path` of a Nutanix GeneratePatches request from Cluster API v1.12, to send instead of ours")
	flag.DurationVar(&b.duration, "duration", 10*time.Second, "how long each load lasts")
	only := flag.String("only", strings.Join(all, ","), "the `sections` to run")
	flag.Parse()
	wanted := strings.Split(*only, ",")
	for _, name := range wanted {
		if !slices.Contains(all, name) || flag.NArg() > 0 {
			log.Fatalf("usage: benches/run [--caren PATH] [--request PATH] [--duration 10s] [--only %s]", strings.Join(all, ","))
		}
	}
	// run leaves the caller's directory.
	for _, path := range []*string{&b.topopatch, &b.floor, &b.caren, &b.recorded} {
		if *path != "" {
			*path, _ = filepath.Abs(*path) // It fails only with no working directory.
		}
	}
	if err := b.run(wanted); err != nil {
		log.Fatalf("%v\nThe logs are in %s", err, b.dir)
	}
}

func (b *bench) run(wanted []string) (err error) {
	// The CRDs are found through go.mod.
	if err := os.Chdir(filepath.Join(harness.Root(), "tests/conformance")); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "topopatch-bench-"); err != nil {
		return err
	}
	if b.workload, err = readWorkload(b.dir); err != nil {
		return err
	}
	fmt.Printf("Measured on %d cores (%s).\n", runtime.NumCPU(), processor())
	for _, section := range sections {
		if !slices.Contains(wanted, section.name) {
			continue
		}
		if err := section.run(b); err != nil {
			return fmt.Errorf("%s: %w", section.name, err)
		}
	}
	return os.RemoveAll(b.dir)
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every architecture names its model there.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		return string(model[1])
	}
	return runtime.GOARCH
}
