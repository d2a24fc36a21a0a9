package diff

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"topopatch/tests/conformance/internal/object"
)

const (
	variables = "spec.topology.variables"
	paused    = "metadata.annotations[" + core + "/paused]"
)

// generator draws edits to testdata/random.yaml.
type generator struct {
	*rand.Rand

	files files
	// isUpgrading keeps the version as it is, since the webhook refuses another.
	isUpgrading bool
}

// draw returns one edit, or as often two at once.
func (g generator) draw() edit {
	var e edit
	var names []string
	for range 1 + g.IntN(2) {
		name, change := g.one()
		names, e.changes = append(names, name), append(e.changes, change)
		g.isUpgrading = g.isUpgrading || strings.HasPrefix(name, "version")
		g.files = g.files.with(change)
	}
	e.name = strings.Join(names, " and ")
	return e
}

func (g generator) one() (string, change) {
	groups := []map[string]change{g.ofCluster(), g.ofCluster(), g.ofClass(), g.ofTemplates(), g.ofExtension(), g.brakes(false)}
	// With every brake left on, nothing would roll.
	if lifts := g.brakes(true); len(lifts) > 0 {
		groups = append(groups, lifts, lifts)
	}
	group := groups[g.IntN(len(groups))]
	name := pick(g, slices.Sorted(maps.Keys(group))...)
	return name, group[name]
}

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) letter() string { return pick(g, "a", "b", "c") }

func (g generator) pools() object.List { return g.files.clusters()[0].Items(deployments) }

func (g generator) pool() string { return deployments + "[" + pick(g, g.pools()...).Text("name") + "]" }

// toggle sets a field, or removes it if it is set, with the parents that this leaves empty.
func toggle(path, value string) tweak {
	return func(o object.Object) {
		if _, isSet := o.Get(path); !isSet {
			o.Set(path, parsed(value))
			return
		}
		o.Delete(path)
		for parent := path; strings.Contains(parent, "."); {
			if strings.HasSuffix(parent, "]") {
				parent = parent[:strings.LastIndex(parent, "[")]
			} else {
				parent = parent[:strings.LastIndex(parent, ".")]
			}
			if fields, isObject := asObject(o, parent); !isObject || len(fields) > 0 || strings.HasSuffix(parent, ".value") {
				return
			}
			o.Delete(parent)
		}
	}
}

func asObject(o object.Object, path string) (map[string]any, bool) {
	value, _ := o.Get(path)
	fields, isObject := value.(map[string]any)
	return fields, isObject
}

// variable sets one, or with "" removes it.
func variable(name, value string) tweak {
	return onList(variables, func(list []any) []any {
		list = slices.DeleteFunc(list, func(item any) bool { return item.(map[string]any)["name"] == name })
		if value != "" {
			list = append(list, map[string]any{"name": name, "value": parsed(value)})
		}
		return list
	})
}

func (g generator) ofCluster() map[string]change {
	tweaks := map[string]tweak{
		"image":               variable("image", pick(g, "a", "b", "c", "")),
		"motd":                variable("motd", pick(g, "a", "b", "")),
		"site":                variable("site", pick(g, "{}", "{zone: a}", "{zone: b}", "{rack: a}", "")),
		"time servers":        toggle(clusterConfig+".ntp", "{servers: [time.example.com]}"),
		"a label":             set("metadata.labels.team", g.letter()),
		"a pool's label":      toggle(g.pool()+".metadata.labels.team", `""`),
		"a pool's size":       set(g.pool()+".replicas", pick(g, "0", "1", "2")),
		"control plane size":  set(controlPlane+".replicas", pick(g, "1", "1", "3")),
		"an override":         toggle(g.pool()+".variables", "{overrides: [{name: image, value: "+g.letter()+"}]}"),
		"a pool's class":      set(g.pool()+".class", pick(g, "small", "large")),
		"a failure domain":    toggle(g.pool()+".failureDomain", g.letter()),
		"a drain timeout":     toggle(pick(g, g.pool(), controlPlane)+".deletion.nodeDrainTimeoutSeconds", "30"),
		"minReadySeconds":     toggle(g.pool()+".minReadySeconds", "5"),
		"rollout.after":       now(pick(g, g.pool(), controlPlane) + ".rollout.after"),
		"a pool is added":     add(deployments, fmt.Sprintf("{name: p%d, class: small, replicas: 1}", g.Uint32())),
		"a pool is removed":   dropLast(deployments),
		"pools are reordered": reverse(deployments),
	}
	if len(g.pools()) == 1 {
		delete(tweaks, "a pool is removed")
		delete(tweaks, "pools are reordered")
	} else if len(g.pools()) == 3 {
		delete(tweaks, "a pool is added")
	}
	listed, _ := g.files.class().Get("spec.kubernetesVersions")
	later := listed.([]any)[1+slices.Index(listed.([]any), any(g.files.clusters()[0].Text(version))):]
	for _, step := range []int{0, 1, 3} {
		if step < len(later) && !g.isUpgrading {
			tweaks[fmt.Sprint("version ", later[step])] = set(version, later[step].(string))
		}
	}
	changes := map[string]change{}
	for name, tweak := range tweaks {
		changes[name] = inCluster(tweak)
	}
	return changes
}

func (g generator) ofClass() map[string]change {
	const schema = ".schema.openAPIV3Schema"
	printed := pick(g, "machineDeployment.name", "machineDeployment.infrastructureRef.name", "machineDeployment.replicas",
		"machineDeployment.version", "cluster.metadata.labels.team", "cluster.name")
	changes := map[string]change{
		"a default":        inClass(set("spec.variables[image]"+schema+".default", g.letter())),
		"a nested default": inClass(set("spec.variables[site]"+schema+".properties.zone.default", g.letter())),
		"a patch's condition": inClass(set("spec.patches[motd].enabledIf",
			pick(g, `"true"`, `"false"`, `"{{ if .motd }}true{{ end }}"`))),
		"a patch prints " + printed: inClass(first("spec.patches[builtin].definitions",
			first("jsonPatches", set("valueFrom.template", `"echo {{ .builtin.`+printed+` }}"`)))),
		"patches are reordered":     inClass(onList("spec.patches", func(list []any) []any { slices.Reverse(list[:4]); return list })),
		"a patch's settings":        inClass(toggle(ourPatch+".settings.skip", "audit-policy")),
		"a worker class's label":    inClass(first(workerClasses, toggle("metadata.labels.tier", "gold"))),
		"a worker class's domain":   inClass(first(workerClasses, toggle("failureDomain", "a"))),
		"the class's drain timeout": inClass(toggle("spec.controlPlane.deletion.nodeDrainTimeoutSeconds", "60")),
	}
	if _, isPaused := g.files.class().Get(paused); !isPaused {
		changes["a rebase"] = rebase(fmt.Sprint("class-", g.Uint32()))
	}
	return changes
}

func (g generator) ofTemplates() map[string]change {
	const control, worker = "KubeadmControlPlaneTemplate/control", "KubeadmConfigTemplate/worker"
	machines := "DockerMachineTemplate/" + pick(g, "control", "worker")
	return map[string]change{
		"control plane commands": rotate(control, reverse(kubeadm+".preKubeadmCommands")),
		"control plane DNS":      rotate(control, toggle(clusterWide+".dns.imageRepository", "registry.example.com")),
		"control plane format":   rotate(control, toggle(kubeadm+".format", "cloud-config")),
		"initConfiguration":      rotate(control, toggle(initOnly+".skipPhases", "[show-join-command]")),
		"joinConfiguration":      rotate(control, toggle(joinOnly+".skipPhases", "[preflight]")),
		"worker commands":        inTemplate(worker, reverse(spec+".preKubeadmCommands")),
		"worker format":          inTemplate(worker, toggle(spec+".format", "cloud-config")),
		"a template's label":     inTemplate(worker, toggle("metadata.labels.team", "blue")),
		"a label in a template":  inTemplate(worker, toggle("spec.template.metadata.labels.gpu", `""`)),
		"a machine's image":      rotate(machines, set(spec+".customImage", g.letter())),
		"a template's name":      rotate(machines),
	}
}

func (g generator) ofExtension() map[string]change {
	const config = "ExtensionConfig/"
	return map[string]change{
		"the extension's settings come or go": inTemplate(config, toggle("spec.settings", "{skip: containerd-metrics}")),
		"the extension's settings change":     inTemplate(config, set("spec.settings.skip", pick(g, "containerd-metrics", "audit-policy"))),
	}
}

// brakes returns the edits that lift one, or else those that put one on.
func (g generator) brakes(areOn bool) map[string]change {
	const topology = ".metadata.annotations[topology." + core
	fields := map[string][2]string{
		"spec.paused":               {"spec.paused", "true"},
		"the Cluster's pause":       {paused, `""`},
		"the upgrade hook":          {"metadata.annotations[before-upgrade.hook.cluster." + core + "/test]", `""`},
		"the control plane's pause": {controlPlane + "." + paused, `""`},
	}
	for _, pool := range g.pools() {
		name := pool.Text("name")
		path := deployments + "[" + name + "]"
		fields["defer-upgrade of "+name] = [2]string{path + topology + "/defer-upgrade]", `""`}
		fields["hold-upgrade-sequence of "+name] = [2]string{path + topology + "/hold-upgrade-sequence]", `""`}
		fields["OnDelete of "+name] = [2]string{path + ".rollout.strategy.type", "OnDelete"}
		fields["the pause of "+name] = [2]string{path + "." + paused, `""`}
	}
	verb := map[bool]string{true: " is lifted", false: " is set"}[areOn]
	changes := map[string]change{}
	for name, field := range fields {
		if _, isOn := g.files.clusters()[0].Get(field[0]); isOn == areOn {
			changes[name+verb] = inCluster(toggle(field[0], field[1]))
		}
	}
	if _, isOn := g.files.class().Get(paused); isOn == areOn {
		changes["the class's pause"+verb] = inClass(toggle(paused, `""`))
	}
	return changes
}
