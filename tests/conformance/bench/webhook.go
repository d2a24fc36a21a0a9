package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"topopatch/tests/conformance/internal/object"
)

// webhookTimeout is how long the chart has an API server wait.
const webhookTimeout = span(10 * time.Second)

// review is the webhook's answer to an edit.
type review struct {
	Allowed  bool
	Warnings []string
	Status   struct{ Message string }

	time span
}

// webhook measures the review of a class edit that replaces every worker of a fleet. The Cluster whose
// name sorts last is guarded.
func (b *bench) webhook() error {
	size := fleetSizes[1]
	log.Printf("a class edit over %d Clusters", size)
	p, err := b.newPlane()
	if err != nil {
		return err
	}
	defer p.Stop()
	last := b.clusterOf(size-1, 1).Name()
	err = b.populate(p, size, func(cluster object.Object) {
		// The controller leaves a paused Cluster alone, and the webhook judges it like any other.
		cluster.Set("spec.paused", true)
		cluster.Set("spec.infrastructureRef", fields{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "NutanixCluster", "name": cluster.Name()})
		cluster.Set("metadata.labels[topopatch.io/guard]", fmt.Sprint(cluster.Name() == last))
	})
	if err != nil {
		return err
	}
	isClass := func(o object.Object) bool { return o.Kind() == "ClusterClass" }
	if err := p.create(slices.DeleteFunc(slices.Clone(b.class), isClass)...); err != nil {
		return err
	}
	s, err := p.startTopopatch(b.topopatch)
	if err != nil {
		return err
	}
	time.Sleep(b.rest())

	class := b.class.OfKind("ClusterClass")[0]
	edited := class.Clone()
	edited.Set("spec.patches[topopatch].external.settings.skip", "containerd-unprivileged-ports")
	refusal, err := s.review(class, edited)
	approval := regexp.MustCompile(`allow-roll: "(\w+)"`).FindStringSubmatch(refusal.Status.Message)
	if err != nil || refusal.Allowed || approval == nil {
		return fmt.Errorf("a roll of the guarded Cluster got %+v (%v)", refusal, err)
	}
	approved := edited.Clone()
	approved.Set("metadata.annotations[topopatch.io/allow-roll]", approval[1])
	alone, err := s.review(class, approved)
	if err != nil || !alone.Allowed {
		return fmt.Errorf("the approved edit got %+v (%v)", alone, err)
	}

	// Together they need more time than there is.
	crowd := make([]review, 4)
	var calls errgroup.Group
	for i := range crowd {
		calls.Go(func() (err error) {
			crowd[i], err = s.review(class, []object.Object{approved, edited}[i%2])
			if err == nil && crowd[i].Allowed != (i%2 == 0) {
				err = fmt.Errorf("edit %d of several at once got %+v", i, crowd[i])
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	slowest := slices.MaxFunc(crowd, func(a, b review) int { return int(a.time - b.time) })
	memory, err := memoryOf(s.pid)
	table("The webhook on a class edit over 2,000 Clusters", "topopatch", "Target")
	limit("Time to answer", alone.time, webhookTimeout)
	row("Its warning", strings.Join(alone.Warnings, "; "), "")
	limit("The slowest of four at once", slowest.time, webhookTimeout)
	row("The warning of one of those", strings.Join(crowd[0].Warnings, "; "), "")
	row("Peak memory", memory.peak, "")
	return err
}

func (s *server) review(old, edited object.Object) (review, error) {
	var answer struct{ Response review }
	body, err := json.Marshal(fields{"request": fields{"uid": "1", "oldObject": old, "object": edited}})
	if err != nil {
		return answer.Response, err
	}
	start := time.Now()
	response, err := s.client.Post(s.url+"/validate-rollout", "application/json", bytes.NewReader(body))
	if err != nil {
		return answer.Response, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&answer)
	answer.Response.time = span(time.Since(start))
	return answer.Response, err
}
