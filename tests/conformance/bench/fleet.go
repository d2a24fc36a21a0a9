package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"topopatch/tests/conformance/internal/object"
)

// auditPolicy records every write of the administrator, whose token topopatch has too.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
- level: Metadata
  users: [admin]
  verbs: [create, update, patch, delete, deletecollection]
`

// writes counts requests by their resource, whether they succeeded or not.
type writes map[string]int

// fleet measures `serve` beside an API server that holds many Clusters.
func (b *bench) fleet() (err error) {
	var used [2]usage
	var atRest writes
	for i, size := range fleetSizes {
		log.Printf("%d Clusters in an API server", size)
		if used[i], atRest, err = b.serveFleet(size); err != nil {
			return err
		}
	}
	table("", "200 Clusters", "2,000 Clusters", "Growth", "Target")
	printGrowth("`serve`", "CPU until all are reconciled", used)
	table("`serve` with 2,000 Clusters", "topopatch", "Target")
	limit("Peak memory", used[1].memory, 100)
	row(fmt.Sprint("Writes in ", span(b.rest()), " at rest"), fmt.Sprintf("%d to the Lease, %d others", atRest["leases"], atRest.others()),
		verdict("only the Lease", atRest["leases"] > 0 && atRest.others() == 0))
	return nil
}

// rest is how long writes are counted, once the loop has done its work.
func (b *bench) rest() time.Duration { return 3 * b.duration }

// serveFleet starts topopatch after the Clusters exist, so that it meets them all at once.
func (b *bench) serveFleet(size int) (used usage, atRest writes, err error) {
	p, err := b.newPlane()
	if err != nil {
		return used, nil, err
	}
	defer p.Stop()
	if err := b.populate(p, size); err != nil {
		return used, nil, err
	}
	s, err := p.startTopopatch(b.topopatch)
	if err != nil {
		return used, nil, err
	}
	settled, err := p.settle(size)
	if err != nil {
		return used, nil, err
	}
	if used.time, err = s.cpu(); err != nil {
		return used, nil, err
	}
	if size == fleetSizes[1] {
		time.Sleep(b.rest())
	}
	if atRest, err = p.writes(); err != nil {
		return used, nil, err
	}
	for resource, count := range settled {
		atRest[resource] -= count
	}
	memory, err := memoryOf(s.pid)
	used.memory = memory.peak
	return used, atRest, err
}

func (b *bench) populate(p *plane, size int, edits ...func(object.Object)) error {
	policy := p.Path("audit.yaml")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	err := p.startAPIServer("--audit-policy-file="+policy, "--audit-log-path="+p.Path("audit.log"))
	if err == nil {
		err = p.create(b.class.OfKind("ClusterClass")...)
	}
	for i := 0; i < size && err == nil; i++ {
		cluster := b.clusterOf(i, fleetPools)
		for _, edit := range edits {
			edit(cluster)
		}
		err = p.create(cluster)
	}
	return err
}

// settle waits until each Cluster has its encryption key and the writes that follow it have stopped.
func (p *plane) settle(clusters int) (writes, error) {
	var last writes
	err := p.Wait(10*time.Minute, func(context.Context) error {
		time.Sleep(3 * time.Second)
		before := last
		var err error
		if last, err = p.writes(); err == nil && (last["secrets"] < clusters || last.others() > before.others()) {
			err = fmt.Errorf("the loop has not come to rest with %d Secrets: %v", clusters, last)
		}
		return err
	})
	return last, err
}

func (p *plane) writes() (writes, error) {
	audit, err := os.ReadFile(p.Path("audit.log"))
	counts := writes{}
	for line := range strings.Lines(string(audit)) {
		var event struct{ ObjectRef struct{ Resource string } }
		// The last line may be half written.
		if json.Unmarshal([]byte(line), &event) == nil {
			counts[event.ObjectRef.Resource]++
		}
	}
	return counts, err
}

// others returns the number of writes to anything but a Lease.
func (w writes) others() int {
	total := -w["leases"]
	for _, count := range w {
		total += count
	}
	return total
}
