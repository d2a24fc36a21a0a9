package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// The verdicts, as `diff --output json` spells them.
const (
	unchanged       = "unchanged"
	updated         = "updated"
	scaled          = "scaled"
	replaced        = "replaced"
	providerDecides = "providerDecides"
	created         = "created"
	deleted         = "deleted"
	refused         = "refused"
)

// partID names a part of a Cluster, as `diff --output json` does. Only pools have a name.
type partID struct{ cluster, part, name string }

func (id partID) String() string {
	return strings.TrimSpace(id.cluster + " " + id.part + " " + id.name)
}

// outcome is what happens to a part, and to how many machines.
type outcome struct {
	Verdict  string
	Machines int
}

type outcomes map[partID]outcome

// part is the state of one.
type part struct {
	// objects holds the part's own object, then its templates and health check.
	objects object.List
	// machines and sets are its Machines and MachineSets.
	machines, sets object.List
}

func (p part) size() int {
	if own := p.objects[0]; own.Kind() == "MachinePool" {
		// Only its provider would make Machines.
		return int(own.Int("spec.replicas"))
	}
	return len(p.machines)
}

// settlement is the state of a Cluster on which the controllers have no more to do.
type settlement struct {
	parts map[partID]part
	// retired holds the IDs of the outdated Machines and superseded MachineSets on the way there.
	retired []string
	// refusal says why the topology controller gave up, if it did.
	refusal string
	// isDone says that no brake keeps the controllers from anything.
	isDone bool
}

// lags says whether a part has yet to get the Cluster's version.
func (s settlement) lags(id partID) bool {
	p, exists := s.parts[id]
	if !exists {
		return false
	}
	own := cmp.Or(p.objects[0].Text("spec.version"), p.objects[0].Text("spec.template.spec.version"))
	return own != "" && own != s.parts[partID{id.cluster, "cluster", ""}].objects[0].Text(version)
}

// isHeld says whether a controller reports that it leaves an object's machines as they are.
func isHeld(o object.Object) bool {
	return o.Text("status.conditions[Paused].status") == "True" || o.Text("spec.rollout.strategy.type") == "OnDelete"
}

// whenPauseIsSeen waits until an object's controller has noticed whether it is paused.
func (c liveCluster) whenPauseIsSeen(cluster, o object.Object) object.Object {
	return c.ns.WaitFor(o, func(live object.Object) error {
		_, isPaused := live.Get(paused)
		if isPaused = isPaused || isStopped(cluster); isPaused != (live.Text("status.conditions[Paused].status") == "True") {
			return fmt.Errorf("the condition Paused is not %t yet", isPaused)
		}
		return nil
	})
}

func isStopped(cluster object.Object) bool {
	value, _ := cluster.Get("spec.paused")
	return value == true
}

// lasting tells a refusal from a failure that a retry cures, such as one from a stale cache.
var lasting = regexp.MustCompile(`denied the request|is invalid|got failure response`)

// touch gives the Cluster a new generation that means the same. Its conditions name a generation,
// but nothing says which class or templates the topology controller has seen.
func (c liveCluster) touch() {
	c.ns.WaitFor(c.ref(), func(live object.Object) (err error) {
		switch value, _ := live.Get("spec.paused"); value {
		case nil:
			err = mergePatch(c.t.Context(), c.ref(), `{"spec": {"paused": false}}`)
		case false:
			err = mergePatch(c.t.Context(), c.ref(), `{"spec": {"paused": null}}`)
		}
		// A Cluster that its class no longer fits takes no edit, and the controller says so too.
		if err != nil && lasting.MatchString(err.Error()) && lasting.MatchString(live.Text("status.conditions[TopologyReconciled].message")) {
			return nil
		}
		return err
	})
}

// reconciled waits for the topology controller's last word on the Cluster's generation.
func (c liveCluster) reconciled() (cluster, condition object.Object) {
	cluster = c.ns.WaitFor(c.ref(), func(live object.Object) (err error) {
		if condition, err = harness.CurrentCondition(live, "TopologyReconciled"); err != nil {
			return err
		}
		reason, message := condition.Text("reason"), condition.Text("message")
		if reason == "ReconcileSucceeded" && live.At("spec.controlPlaneRef") != nil ||
			strings.Contains(reason, "Upgrad") || lasting.MatchString(message) {
			return nil
		}
		_, isPaused := live.Get(paused)
		if reason == "Paused" && (isPaused || isStopped(live)) {
			return nil
		}
		class := c.ns.Get(c.stub(core, "ClusterClass", live.Text("spec.topology.classRef.name")))
		if _, isPaused := class.Get(paused); isPaused && class.Int("status.observedGeneration") != class.Int("metadata.generation") {
			return nil
		}
		return errors.New(reason + ": " + message)
	})
	return cluster, condition
}

// settle sees the Cluster's current spec through, with every step of an upgrade.
func (c liveCluster) settle() (s settlement) {
	// An upgrade takes a round for the control plane and one for each pool, or more under load.
	var last []any
	for round, idle := 0, 0; round < 60; round++ {
		cluster, condition := c.reconciled()
		before := len(s.retired)
		s.retired = append(s.retired, c.rollControlPlane(cluster).IDs()...)
		controlPlane := c.follow(cluster.At("spec.controlPlaneRef"))
		generations, isBraked := []any{controlPlane.Int("metadata.generation")}, isHeld(controlPlane)
		for _, deployment := range c.deployments(cluster) {
			deployment = c.whenPauseIsSeen(cluster, deployment)
			s.retired = append(s.retired, c.rollDeployment(deployment).IDs()...)
			generations, isBraked = append(generations, deployment.Int("metadata.generation")), isBraked || isHeld(deployment)
		}
		if idle++; len(s.retired) > before || !reflect.DeepEqual(generations, last) {
			idle, last = 0, generations
		}
		// Behind a brake an upgrade never ends, and only rounds in which nothing moves show that.
		isStuck := idle >= 3 && (isBraked || strings.Contains(condition.Text("message"), "BeforeClusterUpgrade"))
		// A patch that prints a template's name rolls a pool once more after that template has rotated.
		mayRollAgain := len(s.retired) > before && condition.Text("reason") == "ReconcileSucceeded"
		if condition.Text("reason") == "ClusterUpgrading" && !isStuck || mayRollAgain {
			c.touch()
			continue
		}
		if lasting.MatchString(condition.Text("message")) {
			s.refusal = condition.Text("message")
		}
		s.isDone = condition.Text("reason") == "ReconcileSucceeded" && !isBraked
		s.parts = c.parts()
		return s
	}
	c.t.Fatalf("%s never finishes its upgrade", c.name)
	return s
}

// deployments returns the MachineDeployments, once the deleted ones are gone.
func (c liveCluster) deployments(cluster object.Object) (all object.List) {
	c.ns.Eventually(func(context.Context) error {
		all = c.list("MachineDeployment")
		for _, o := range all {
			if _, isPaused := o.Get(paused); o.Text("metadata.deletionTimestamp") != "" && !isPaused && !isStopped(cluster) {
				return fmt.Errorf("%s is still there", o.ID())
			}
		}
		return nil
	})
	return all
}

func (c liveCluster) parts() map[partID]part {
	cluster := c.ns.Get(c.ref())
	machines, sets, checks := c.list("Machine"), c.list("MachineSet"), c.list("MachineHealthCheck")
	parts := map[partID]part{}
	record := func(kind, name string, owner object.Object, refs ...string) {
		p := part{objects: object.List{owner}, machines: ownedBy(machines, owner), sets: ownedBy(sets, owner)}
		for _, ref := range refs {
			p.objects = append(p.objects, c.follow(owner.At(ref)))
		}
		for _, check := range checks {
			if check.Name() == owner.Name() {
				p.objects = append(p.objects, check)
			}
		}
		for _, set := range p.sets {
			p.machines = append(p.machines, ownedBy(machines, set)...)
		}
		parts[partID{c.name, kind, name}] = p
	}

	record("cluster", "", cluster)
	record("infrastructure", "", c.follow(cluster.At("spec.infrastructureRef")))
	record("controlPlane", "", c.follow(cluster.At("spec.controlPlaneRef")), "spec.machineTemplate.spec.infrastructureRef")
	refs := []string{"spec.template.spec.bootstrap.configRef", "spec.template.spec.infrastructureRef"}
	for _, deployment := range c.list("MachineDeployment") {
		if deployment.Text("metadata.deletionTimestamp") == "" {
			record("machineDeployment", deployment.Text(deploymentName), deployment, refs...)
		}
	}
	for _, pool := range c.list("MachinePool") {
		if pool.Text("metadata.deletionTimestamp") == "" {
			record("machinePool", pool.Text(poolName), pool, refs...)
		}
	}
	return parts
}

// since says what has happened to each part.
func (s settlement) since(before settlement) outcomes {
	all := outcomes{}
	for id, was := range before.parts {
		all[id] = outcome{deleted, was.size()}
	}
	for id, is := range s.parts {
		all[id] = outcome{created, is.size()}
		if was, existed := before.parts[id]; existed {
			all[id] = s.compare(was, is)
		}
	}
	return all
}

func (s settlement) compare(was, is part) outcome {
	// A pool of no machines still gets a new MachineSet, and the controller deletes the old one at once.
	rolled, machines := false, 0
	for _, set := range was.sets {
		if slices.Contains(s.retired, set.ID()) || !slices.Contains(is.sets.IDs(), set.ID()) {
			rolled, machines = true, machines+len(ownedBy(was.machines, set))
		}
	}
	// Only a control plane retires single Machines, and may do so at each step of an upgrade.
	for _, id := range s.retired {
		if strings.HasPrefix(id, "Machine/") && was.objects[0].Kind() == "KubeadmControlPlane" {
			rolled, machines = true, machines+1
		}
	}
	differs := func(view func(object.List) any) bool { return !reflect.DeepEqual(view(was.objects), view(is.objects)) }
	switch {
	case rolled:
		return outcome{replaced, machines}
	case is.objects[0].Kind() == "MachinePool" && differs(instances):
		return outcome{providerDecides, was.size()}
	case was.size() != is.size():
		return outcome{scaled, max(was.size()-is.size(), is.size()-was.size())}
	case differs(written):
		return outcome{Verdict: updated}
	}
	return outcome{Verdict: unchanged}
}

// instances returns what a MachinePool's provider makes instances from.
func instances(objects object.List) any {
	domains, _ := objects[0].Get("spec.failureDomains")
	return []any{objects[0].Text("spec.template.spec.version"), domains, objects[1]["spec"], objects[2]["spec"]}
}

// written returns what an edit can change in some objects, without the controllers' bookkeeping.
func written(objects object.List) any {
	var views []any
	for _, o := range objects {
		spec, labels, annotations := maps.Clone(o.At("spec")), maps.Clone(o.At("metadata.labels")), object.Object{}
		maps.Copy(annotations, o.At("metadata.annotations"))
		maps.DeleteFunc(annotations, func(key string, _ any) bool {
			return key == revision || strings.HasPrefix(key, "runtime."+core) || strings.HasPrefix(key, "topology.internal."+core)
		})
		if o.Kind() == "Cluster" {
			// The rest of the topology shows in the other parts.
			spec["topology"] = []any{o.At("spec.topology.classRef"), o.Text(version)}
			delete(spec, "paused")
			// topopatch adds it some time after the creation, whatever is edited then.
			delete(labels, "topopatch.io/cluster-name")
		}
		views = append(views, []any{o.Name(), labels, annotations, spec})
	}
	return views
}
