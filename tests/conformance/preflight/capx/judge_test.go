//go:build slow

package capx

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	"topopatch/tests/conformance/preflight/scenario"
)

// The command must refuse exactly those references with which CAPX never asks for a VM.
func TestPreflightAgreesWithCAPX(t *testing.T) {
	rows := maps.Clone(references)
	for name, change := range otherCase {
		rows[name+", where filters heed case"] = change
		rows[name+", where filters ignore case"] = func(s *scenario.Scenario) {
			change(s)
			s.IgnoreCase = true
		}
	}

	var created, failed atomic.Int32
	t.Cleanup(func() {
		t.Logf("CAPX asked for %d VMs, and never for %d", created.Load(), failed.Load())
		// A run of chosen rows may well have one outcome only.
		if int(created.Load()+failed.Load()) == len(rows) && (created.Load() == 0 || failed.Load() == 0) {
			t.Error("every reference had the same outcome, so the comparison shows nothing")
		}
	})
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			rows[name](s)
			central := s.Start(t)

			reason := provision(t, s, central)
			t.Log("CAPX: ", cmp.Or(reason, "asked for the VM"))
			if reason == "" {
				created.Add(1)
			} else {
				failed.Add(1)
			}

			result := s.Preflight(t)
			refusals := result.Of("error")
			t.Logf("topopatch: exit %d %v", result.Exit, slices.Concat(refusals, result.Of("warning")))
			switch {
			case (result.Exit != 0) != (len(refusals) > 0):
				t.Error("the exit code does not follow the findings")
			case len(refusals) > 0 && reason == "":
				t.Error("topopatch refuses a machine that CAPX creates")
			case len(refusals) == 0 && reason != "":
				t.Error("topopatch passes a machine that CAPX never creates")
			}
		})
	}
}
