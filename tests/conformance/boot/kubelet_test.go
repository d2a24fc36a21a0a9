//go:build boot && slow

package boot

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// Between them, the pools have every setting but one. Each is spelt as the kubelet prints it.
const kubeletSettings = `
enforced:
  enforceNodeAllocatable: [kube-reserved, pods, system-reserved]
  kubeReserved: {cpu: 100m, memory: 1Gi, ephemeral-storage: 100Mi, pid: "900"}
  systemReserved: {cpu: 100m, memory: 2Gi}
  evictionHard: {memory.available: 200Mi, nodefs.available: 5%, nodefs.inodesFree: 4%, imagefs.available: 6%, imagefs.inodesFree: 3%, pid.available: 2%}
  evictionSoft: {memory.available: 300Mi}
  evictionSoftGracePeriod: {memory.available: 1m30s}
  protectKernelDefaults: true
  maxPods: 60
compressible:
  automaticReservations: {profile: CapacityTiered}
  enforceNodeAllocatable: [kube-reserved-compressible, pods]
  imageGCHighThresholdPercent: 70
  imageGCLowThresholdPercent: 60
  containerLogMaxFiles: 3
  containerLogMaxSize: 20Mi
  maxParallelImagePulls: 4
  shutdownGracePeriod: 20s
  shutdownGracePeriodCriticalPods: 10s
pinned:
  enforceNodeAllocatable: [pods, system-reserved-compressible]
  systemReserved: {cpu: 500m}
  cpuManagerPolicy: static
  memoryManagerPolicy: None
  topologyManagerPolicy: best-effort
  podPidsLimit: 2048
  seccompDefault: true
`

func TestEveryKubeletSettingGivesAReadyNode(t *testing.T) {
	c := newCluster(t, "cluster", nil)
	byPool := harness.Parse(t, kubeletSettings)[0]
	var all object.List
	unused := c.settingsInSchema()
	// It needs someone to approve a certificate, as the test of the production example does.
	delete(unused, "serverTLSBootstrap")
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		config := c.object.At(workerConfig).Clone()
		config.Set("kubeletConfiguration", byPool[pool])
		all = append(all, object.Object{"name": pool, "class": "default-worker", "replicas": 1,
			"variables": object.Object{"overrides": object.List{{"name": "workerConfig", "value": config}}}})
		for setting := range byPool.At(pool) {
			delete(unused, setting)
		}
	}
	if len(unused) > 0 {
		t.Fatalf("no pool has %q", slices.Sorted(maps.Keys(unused)))
	}
	c.object.Set(pools, all)
	c.boot(1 + len(all))

	for pool := range byPool {
		node := c.node(pool)
		running := c.kubelet(t, node)
		for setting, value := range byPool.At(pool) {
			want, err := json.Marshal(value)
			must(t, err)
			if setting != "automaticReservations" {
				harness.Equal(t, running, setting, string(want))
			}
		}
		expect(t, "the answer of a Pod in "+pool, c.runInPod(pool, shell, node, "echo here"), "here")
	}
	limits := run(t, c.node("enforced"), `cd /sys/fs/cgroup; cd memory 2>/dev/null || true
		for slice in runtime system; do cat $slice.slice/memory.max 2>/dev/null || cat $slice.slice/memory.limit_in_bytes; done`)
	expect(t, "the two slices' memory", limits, "1073741824\n2147483648")
}

func (c *cluster) settingsInSchema() object.Object {
	t := c.t
	definitions := c.ns.Get(harness.One(t, harness.Load(t, class, nil), "ClusterClass")).Items("status.variables[workerConfig].definitions")
	settings := definitions[0].At("schema.openAPIV3Schema.properties.kubeletConfiguration.properties")
	if len(settings) == 0 {
		t.Fatal("the schema has no kubelet setting")
	}
	return settings
}
