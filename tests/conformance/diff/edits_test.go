package diff

import (
	"strconv"
	"time"

	"topopatch/tests/conformance/internal/object"
)

const (
	nutanixClass   = "clusterclass/nutanix/clusterclass.yaml"
	nutanixExample = "examples/nutanix/cluster.yaml"

	// The start of the IDs of that class's templates.
	controlPlaneTemplate = "KubeadmControlPlaneTemplate/topopatch-nutanix-v2"
	controlPlaneMachines = "NutanixMachineTemplate/topopatch-nutanix-v2-control-plane"
	workerBootstrap      = "KubeadmConfigTemplate/topopatch-nutanix-v2-worker"
	workerMachines       = "NutanixMachineTemplate/topopatch-nutanix-v2-worker"
)

// Paths in a Cluster.
const (
	version             = "spec.topology.version"
	controlPlane        = "spec.topology.controlPlane"
	deployments         = "spec.topology.workers.machineDeployments"
	md0                 = deployments + "[md-0]"
	mp0                 = "spec.topology.workers.machinePools[mp-0]"
	clusterConfig       = "spec.topology.variables[clusterConfig].value"
	workerConfig        = "spec.topology.variables[workerConfig].value"
	controlPlaneDetails = clusterConfig + ".controlPlane.nutanix.machineDetails"
	workerDetails       = workerConfig + ".nutanix.machineDetails"
)

// Paths in a class and in its templates.
const (
	workerClasses = "spec.workers.machineDeployments"
	spec          = "spec.template.spec"
	kubeadm       = spec + ".kubeadmConfigSpec"
	clusterWide   = kubeadm + ".clusterConfiguration"
	initOnly      = kubeadm + ".initConfiguration"
	joinOnly      = kubeadm + ".joinConfiguration"
)

// Where an edit changes the control plane and a pool, each has a verdict of its own. Changes that
// replace nothing share an edit, since any one of them that did would show.
var stories = []story{
	{name: "variables", sample: true, class: nutanixClass, example: nutanixExample, start: sized(1, 2), edits: []edit{
		do("workers' memory", inCluster(set(workerDetails+".memorySize", "24Gi"))),
		do("the control plane's image", inCluster(set(controlPlaneDetails+".image.name", "rocky-9-kube-v1.34.3"))),
		do("fewer workers, and another SAN", inCluster(set(md0+".replicas", "1"), add(clusterConfig+".extraAPIServerCertSANs", "b.example.com"))),
		do("SANs reordered", inCluster(reverse(clusterConfig+".extraAPIServerCertSANs"))),
		do("CoreDNS", inCluster(set(clusterConfig+".dns.coreDNS.image.tag", "v1.12.1"))),
		do("CoreDNS downgraded", inCluster(set(clusterConfig+".dns.coreDNS.image.tag", "v1.11.3"))),
		do("a CoreDNS that was never released", inCluster(set(clusterConfig+".dns.coreDNS.image.tag", "v1.12.9"))),
		do("a mode for kube-proxy", inCluster(set(clusterConfig+".kubeProxy.mode", "iptables"))),
		do("another mode, which the schema forbids", inCluster(set(clusterConfig+".kubeProxy.mode", "nftables"))),
		do("a value that the schema forbids", inCluster(set(workerDetails+".bootType", "floppy"))),
		do("a value that a hook forbids", inCluster(set(workerDetails+".memorySize", "1Gi"))),
		do("a pool added", inCluster(add(deployments, "{name: md-1, class: default-worker, replicas: 0}"))),
		do("an override that repeats the variable, and pools reordered", inCluster(override("md-1"), reverse(deployments))),
		do("a variable that one pool overrides, as the other grows", inCluster(set(workerDetails+".vcpuSockets", "12"), set(md0+".replicas", "2"))),
		do("the override of an empty pool removed", inCluster(unset(deployments+"[md-1].variables"))),
		do("a pool removed, and three control plane machines", inCluster(dropLast(deployments), set(controlPlane+".replicas", "3"))),
		do("four, which etcd cannot have", inCluster(set(controlPlane+".replicas", "4"))),
	}},

	{name: "kubeadm", class: nutanixClass, example: nutanixExample, start: sized(1, 1), edits: []edit{
		do("a file", rotate(controlPlaneTemplate, add(kubeadm+".files", "{path: /etc/motd, content: hello}"))),
		do("a trailing newline", rotate(controlPlaneTemplate, set(kubeadm+".files[/etc/motd].content", `"hello\n"`))),
		do("commands reordered",
			rotate(controlPlaneTemplate, reverse(kubeadm+".preKubeadmCommands")), inTemplate(workerBootstrap, reverse(spec+".preKubeadmCommands"))),
		do("extraArgs reordered", rotate(controlPlaneTemplate, reverse(clusterWide+".scheduler.extraArgs")),
			inTemplate(workerBootstrap, reverse(spec+".joinConfiguration.nodeRegistration.kubeletExtraArgs"))),
		do("no taints for the default taint", rotate(controlPlaneTemplate, inInitAndJoin("nodeRegistration.taints", "[]"))),
		do("a refused control plane, which holds back the workers",
			rotate(controlPlaneTemplate, set(clusterWide+".certificatesDir", "/etc/pki/kubernetes")),
			inCluster(set(workerDetails+".memorySize", "24Gi"))),
		do("the control plane's template edited in place", inTemplate(controlPlaneTemplate, set(kubeadm+".verbosity", "4"))),
	}},

	{name: "exemptions", class: nutanixClass, example: nutanixExample, start: sized(3, 1), edits: []edit{
		do("dns and discovery", rotate(controlPlaneTemplate, set(clusterWide+".dns.imageRepository", "registry.example.com/dns"), set(joinOnly+discovery, token)),
			inTemplate(workerBootstrap, set(spec+".joinConfiguration"+discovery, token))),
		do("format and imagePullPolicy spelt out",
			rotate(controlPlaneTemplate, set(kubeadm+".format", "cloud-config"), inInitAndJoin("nodeRegistration.imagePullPolicy", "IfNotPresent")),
			inTemplate(workerBootstrap, set(spec+".format", "cloud-config"))),
		do("the health check timeout, and what the controller sets anyway", rotate(controlPlaneTemplate,
			inInitAndJoin("timeouts.controlPlaneComponentHealthCheckSeconds", "300"),
			set(clusterWide+".featureGates.ControlPlaneKubeletLocalMode", "true"), set(joinOnly+".controlPlane", "{}"))),
		do("rollout, remediation and naming", rotate(controlPlaneTemplate, set(spec+".rollout.before.certificatesExpiryDays", "20"),
			set(spec+".remediation.maxRetry", "3"), set(spec+".machineNaming.template", `"cp-{{ .random }}"`))),
		// diff reads no Machines, so it cannot know that the one which ran kubeadm init is still there.
		do("join only", rotate(controlPlaneTemplate, set(joinOnly+".skipPhases", "[preflight]"))).atMost(fromFiles, fromDump, fromCluster),
		do("init only, where join differs", rotate(controlPlaneTemplate, set(initOnly+".skipPhases", "[show-join-command]"))),
		do("init and join made alike", rotate(controlPlaneTemplate, unset(initOnly+".skipPhases"), unset(joinOnly+".skipPhases"))),
		do("init only, where join is alike", rotate(controlPlaneTemplate, set(initOnly+".skipPhases", "[show-join-command]"))),
		do("no surge", rotate(controlPlaneTemplate, set(spec+".rollout.strategy", "{type: RollingUpdate, rollingUpdate: {maxSurge: 0}}"))),
		do("one machine without a surge", inCluster(set(controlPlane+".replicas", "1"))),
	}},

	{name: "fleet", class: nutanixClass, example: nutanixExample,
		start: append(sized(1, 1), anotherCluster(set("metadata.name", "second"), set(md0+".replicas", "2"),
			set(md0+".deletion.nodeDrainTimeoutSeconds", "30"), set(clusterConfig+".nutanix.controlPlaneEndpoint.host", "192.0.2.11"),
			set(clusterConfig+".nutanix.prismCentralEndpoint.credentials.secretRef.name", "second"))),
		edits: []edit{
			do("a placeholder that a variable replaces", inTemplate(workerMachines, set(spec+".memorySize", "6Gi"))),
			do("metadata of templates, and in them", inTemplate(workerMachines, set("metadata.labels.team", "blue")),
				inTemplate(controlPlaneMachines, set("spec.template.metadata.labels.team", "blue"))),
			do("a health check, and a timeout that one Cluster overrides", inClass(
				set("spec.controlPlane.healthCheck.checks.nodeStartupTimeoutSeconds", "1200"),
				first(workerClasses, set("deletion.nodeDrainTimeoutSeconds", "90")))),
			do("an inline patch for one Cluster", inClass(add("spec.patches", motdPatch), reverse("spec.patches"))),
			do("a rebase to an equal class", rebase("equal")),
			do("a rebase to another class", rebase("other", set("spec.patches[motd].enabledIf", `"true"`))),
		}},

	{name: "guarded", sample: true, class: nutanixClass, example: nutanixExample,
		start: append(sized(1, 1), inClass(set("spec.variables", guardedVariable)),
			inCluster(add("spec.topology.variables", "{name: site, value: {racks: {a: 2}}}"))),
		edits: []edit{
			do("a default spelt out, a first value and more racks", inCluster(set(site, "{tier: gold, region: north, racks: {a: 3, b: 1}}"))),
			do("another region", inCluster(set(site+".region", "south"))),
			do("fewer racks", inCluster(set(site+".racks.a", "2"))),
			do("a first override", inCluster(set(md0+".variables.overrides", "[{name: site, value: {region: south}}]"))),
			do("another region in the override", inCluster(set(md0+".variables.overrides[site].value.region", "east"))),
			do("a default replaced in the override", inCluster(set(md0+".variables.overrides[site].value.tier", "iron"))),
			do("the region removed", inCluster(unset(site+".region"))),
		}},

	{name: "defaults", class: nutanixClass, example: nutanixExample,
		start: append(sized(1, 1), inClass(set("spec.variables", defaultedVariable), add("spec.patches", defaultedPatch), reverse("spec.patches"))),
		edits: []edit{
			do("another default", inClass(set("spec.variables[motd].schema.openAPIV3Schema.default", "goodbye"))).withManagedFields(),
			do("that default spelt out", inCluster(add("spec.topology.variables", "{name: motd, value: goodbye}"))).withManagedFields(),
			do("a variable dropped that the Cluster holds by default", inClass(dropLast("spec.variables"))).withManagedFields(),
		}},

	{name: "in-place", class: nutanixClass, example: nutanixExample, start: sized(1, 1), edits: []edit{
		do("reformatted, with keys and documents reordered", reformat),
		do("16384Mi for 16Gi", inCluster(set(workerDetails+".memorySize", "16384Mi"), set(controlPlaneDetails+".memorySize", "8192Mi"))),
		do("defaults of variables spelt out", inCluster(
			set(clusterConfig+".nutanix.controlPlaneEndpoint.virtualIP.provider", "KubeVIP"),
			set(clusterConfig+".controlPlane.nodeRegistration.ignorePreflightErrors", "[SystemVerification]"))),
		do("labels and annotations", inCluster(set("metadata.labels.team", "blue"),
			set(md0+".metadata.labels.team", "blue"), set(controlPlane+".metadata.annotations.team", "blue"))),
		// Only managedFields tell the user's labels on a Cluster from those of others.
		do("labels and annotations removed", inCluster(unset("metadata.labels"), unset(md0+".metadata"), unset(controlPlane+".metadata"))).withManagedFields(),
		do("drain timeouts, and Prism Central's address", inCluster(
			set(md0+".deletion.nodeDrainTimeoutSeconds", "60"), set(controlPlane+".deletion.nodeDrainTimeoutSeconds", "60"),
			set("metadata.annotations[topopatch.io/allow-change]", `"prism-central:other.example.com"`),
			set(clusterConfig+".nutanix.prismCentralEndpoint.url", "https://other.example.com:9440"))),
		do("readiness gates, taints and a strategy", inCluster(set(controlPlane+".readinessGates", "[{conditionType: Warm}]"),
			set(md0+".taints", "[{key: gpu, effect: NoSchedule, propagation: Always}]"), set(md0+".minReadySeconds", "5"),
			set(md0+".rollout.strategy", "{type: RollingUpdate, rollingUpdate: {maxSurge: 2}}"))),
		do("health checks", inCluster(set(controlPlane+".healthCheck.enabled", "false"), set(md0+".healthCheck.checks.nodeStartupTimeoutSeconds", "1200"))),
		do("rollout.after", inCluster(now(controlPlane+".rollout.after"), now(md0+".rollout.after"))),
		do("the endpoint's host", inCluster(set(clusterConfig+".nutanix.controlPlaneEndpoint.host", "192.0.2.99"))).underOurWebhook(),
	}},

	{name: "versions", sample: true, class: nutanixClass, example: "examples/nutanix/failure-domains.yaml",
		start: []change{inCluster(dropLast(deployments), dropLast(deployments), set(version, "v1.33.5"), set(controlPlane+".replicas", "1"))},
		edits: []edit{
			do("failure domains", inCluster(set(deployments+"[md-1].failureDomain", "spread-fd-3"), dropLast(clusterConfig+".controlPlane.nutanix.failureDomains"))),
			do("a downgrade", inCluster(set(version, "v1.33.4"))),
			do("two minor versions at once", inCluster(set(version, "v1.35.0"))),
			do("an upgrade that a pool defers", inCluster(set(version, "v1.34.3"),
				set(deployments+"[md-2].metadata.annotations[topology.cluster.x-k8s.io/defer-upgrade]", `""`))),
			do("the deferred upgrade", inCluster(unset(deployments+"[md-2].metadata"))),
		}},

	{name: "v1beta1", sample: true, class: "tests/conformance/testdata/v1beta1-class.yaml", example: nutanixExample,
		start: append(sized(1, 1), inCluster(set("apiVersion", core+"/v1beta1"), unset("spec.topology.classRef"),
			set("spec.topology.class", "v1beta1"), set(md0+".nodeDrainTimeout", "90s"))),
		edits: []edit{
			do("the Cluster moved to v1beta2", inCluster(set("apiVersion", core+"/v1beta2"),
				unset("spec.topology.class"), set("spec.topology.classRef.name", "v1beta1"),
				unset(md0+".nodeDrainTimeout"), set(md0+".deletion.nodeDrainTimeoutSeconds", "90"))),
			do("an empty list, and timeoutForControlPlane", rotate("KubeadmControlPlaneTemplate/v1beta1",
				set(kubeadm+".postKubeadmCommands", "[]"), set(clusterWide+".apiServer.timeoutForControlPlane", "10m"))),
			do("flags", rotate("KubeadmControlPlaneTemplate/v1beta1", set(clusterWide+".apiServer.extraArgs.v", `"2"`)),
				inTemplate("KubeadmConfigTemplate/v1beta1", set(spec+".joinConfiguration.nodeRegistration.kubeletExtraArgs.v", `"2"`))),
		}},

	{name: "machine-pool", sample: true, class: "clusterclass/docker/clusterclass.yaml", example: "examples/docker/cluster.yaml", thorough: true, edits: []edit{
		do("scaled", inCluster(set(mp0+".replicas", "2"))),
		do("labels", inCluster(set(mp0+".metadata.labels.team", "blue"))),
		do("the image", inCluster(set(mp0+".variables.overrides[workerConfig].value.docker.customImage", "example.com/node:v1.34.0"))),
		do("a template that a MachineDeployment shares", inTemplate("KubeadmConfigTemplate/topopatch-docker-v2-worker", add(spec+".preKubeadmCommands", "echo hello"))),
		do("removed", inCluster(unset("spec.topology.workers.machinePools"))),
	}},

	{name: "eks", class: "clusterclass/eks/clusterclass.yaml", example: "examples/eks/cluster.yaml", start: []change{inCluster(set(md0+".replicas", "1"))}, edits: []edit{
		do("the instance type, and tags", inCluster(set(workerConfig+".eks.instanceType", "m7i.2xlarge"), set(clusterConfig+".eks.additionalTags.team", "blue"))),
		do("a default of the provider's spelt out", inTemplate("AWSMachineTemplate/topopatch-eks-v2-worker", set(spec+".instanceMetadataOptions.httpEndpoint", "enabled"))),
		do("an upgrade", inCluster(set(version, "v1.35.0"))),
	}},

	// Only live objects show what another extension made.
	{name: "migration", class: nutanixClass, example: nutanixExample, start: sized(1, 1), foreign: true, edits: []edit{
		prepare(inClass(toOtherExtension("KubeadmConfigTemplate"))),
		do("from an extension whose workers differ", inClass(toTopopatch)).atMost(fromFiles),
		prepare(inClass(toOtherExtension("KubeadmControlPlaneTemplate"))),
		do("from an extension whose control plane differs", inClass(toTopopatch)).atMost(fromFiles),
	}},
}

const (
	discovery = ".discovery.tlsBootstrapToken"
	token     = "abcdef.0123456789abcdef"
)

const site = "spec.topology.variables[site].value"

const guardedVariable = `
- name: site
  required: false
  schema:
    openAPIV3Schema:
      type: object
      properties:
        region: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
        tier: {type: string, default: gold, x-kubernetes-validations: [{rule: self == oldSelf}]}
        racks:
          type: object
          additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}`

const defaultedVariable = `
- {name: motd, required: false, schema: {openAPIV3Schema: {type: string, default: hello}}}
- {name: spare, required: false, schema: {openAPIV3Schema: {type: string, default: unused}}}`

const defaultedPatch = `
name: motd
definitions:
- selector:
    apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
    kind: KubeadmConfigTemplate
    matchResources: {machineDeploymentClass: {names: [default-worker]}}
  jsonPatches:
  - {op: add, path: /spec/template/spec/preKubeadmCommands/-, valueFrom: {template: "echo {{ .motd }}"}}`

const motdPatch = `
name: motd
enabledIf: '{{ eq .builtin.cluster.name "second" }}'
definitions:
- selector:
    apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
    kind: KubeadmConfigTemplate
    matchResources: {machineDeploymentClass: {names: [default-worker]}}
  jsonPatches:
  - {op: add, path: /spec/template/spec/preKubeadmCommands/-, value: echo hello > /etc/motd}`

// sized starts a story with so many machines. Each costs time, so most stories have few.
func sized(controlPlaneMachines, workers int) []change {
	return []change{inCluster(set(controlPlane+".replicas", strconv.Itoa(controlPlaneMachines)), set(md0+".replicas", strconv.Itoa(workers)))}
}

// now writes a time that has passed, and is later than the creation of every machine so far.
func now(path string) tweak {
	return func(o object.Object) {
		// Both are kept in whole seconds.
		moment := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(moment))
		o.Set(path, moment.UTC().Format(time.RFC3339))
	}
}

// override gives a pool an edited copy of workerConfig.
func override(pool string, tweaks ...tweak) tweak {
	return func(cluster object.Object) {
		value := cluster.At(workerConfig).Clone()
		apply(value, tweaks)
		cluster.Set(deployments+"["+pool+"].variables.overrides", object.List{{"name": "workerConfig", "value": value}})
	}
}

func inInitAndJoin(path, value string) tweak {
	return func(o object.Object) { apply(o, []tweak{set(initOnly+"."+path, value), set(joinOnly+"."+path, value)}) }
}
