package main

import (
	"os"
	"testing"
)

func TestMoreClustersTakeNoMorePreflightRequests(t *testing.T) {
	dir := t.TempDir()
	w, err := readWorkload(dir)
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{topopatch: os.Getenv("TOPOPATCH_BIN"), dir: dir, workload: w}
	var requests []int
	for _, clusters := range []int{2, 8} {
		run, err := b.preflightFleet(clusters, variety{2, 2, 2, 2, 2})
		if err != nil {
			t.Fatal(err)
		}
		requests = append(requests, run.requests)
	}
	if requests[0] != requests[1] {
		t.Errorf("2 Clusters took %d requests, and 8 took %d", requests[0], requests[1])
	}
}
