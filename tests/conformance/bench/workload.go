package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const poolsPath = "spec.topology.workers.machineDeployments"

var clusterFile = filepath.Join(harness.Root(), "benches/cluster.yaml")

// workload is a hardened class with its templates, and a Cluster of two pools.
type workload struct {
	class   object.List
	cluster object.Object
	// classFile holds class, for the command line.
	classFile string
}

func readWorkload(dir string) (workload, error) {
	class, classErr := object.ReadFile(filepath.Join(harness.Root(), "clusterclass/nutanix/clusterclass.yaml"))
	additions, additionsErr := object.ReadFile(filepath.Join(harness.Root(), "benches/hardening.yaml"))
	cluster, clusterErr := object.ReadFile(clusterFile)
	if err := errors.Join(classErr, additionsErr, clusterErr); err != nil {
		return workload{}, err
	}
	for _, o := range class {
		o.Set("metadata.namespace", cluster[0].Text("metadata.namespace"))
		for _, addition := range additions.OfKind(o.Kind()) {
			merge(o, addition)
		}
	}
	w := workload{class: class, cluster: cluster[0], classFile: filepath.Join(dir, "class.yaml")}
	return w, writeManifest(w.classFile, class...)
}

const addedCommand = "sync --file-system"

// withCommand returns the workload under a class that has one more command for workers.
func (w workload) withCommand() (workload, error) {
	edited := workload{cluster: w.cluster, classFile: filepath.Join(filepath.Dir(w.classFile), "changed-class.yaml")}
	for _, o := range w.class {
		edited.class = append(edited.class, o.Clone())
	}
	merge(edited.class.OfKind("KubeadmConfigTemplate")[0].At("spec.template.spec"), fields{"postKubeadmCommands": []any{addedCommand}})
	return edited, writeManifest(edited.classFile, edited.class...)
}

// merge lays addition over base, and appends where both have a list.
func merge(base, addition map[string]any) {
	for key, added := range addition {
		switch present := base[key].(type) {
		case map[string]any:
			merge(present, added.(map[string]any))
		case []any:
			base[key] = append(present, added.([]any)...)
		default:
			base[key] = added
		}
	}
}

// clusterOf returns the Cluster with that number. It differs from every other, and so does each of
// its overrides.
func (w workload) clusterOf(number, pools int) object.Object {
	cluster := w.cluster.Clone()
	cluster.Set("metadata.name", fmt.Sprintf("%s-%04d", cluster.Name(), number))
	for _, variable := range cluster.Items("spec.topology.variables") {
		mark(variable, fmt.Sprint(number))
	}
	site := cluster.At("spec.topology.variables[clusterConfig].value.nutanix")
	site.Set("controlPlaneEndpoint.host", fmt.Sprintf("198.18.%d.%d", number/250, 1+number%250))
	site.Set("prismCentralEndpoint.credentials.secretRef.name", cluster.Name()+"-prism-central")
	var all object.List
	models := cluster.Items(poolsPath)
	for i := range pools {
		pool := models[i%len(models)].Clone()
		pool.Set("name", fmt.Sprint(pool["name"], "-", i))
		for _, override := range pool.Items("variables.overrides") {
			mark(override, fmt.Sprint(number))
			setApart(override, i)
		}
		all = append(all, pool)
	}
	cluster.Set(poolsPath, all)
	return cluster
}

// mark writes text into a variable, in places that reach both kinds of template of a machine.
func mark(variable object.Object, text string) {
	const element = "nutanix.machineDetails.cluster"
	name := object.Object{"type": "name", "name": "pe-" + text}
	switch variable.Text("name") {
	case "clusterConfig":
		variable.Set("value.ntp.servers", []string{"time-" + text + ".example.com", "192.0.2.5"})
		variable.Set("value.controlPlane."+element, name)
	case "workerConfig":
		variable.Set("value."+element, name)
	}
}

// setApart makes a pool's workerConfig, and both of its templates, unlike any other pool's.
func setApart(override object.Object, pool int) {
	if override.Text("name") == "workerConfig" {
		override.Set("value.kubeletConfiguration.podPidsLimit", 4096+pool)
		override.Set("value.nutanix.machineDetails.systemDiskSize", fmt.Sprint(100+pool, "Gi"))
	}
}

// writeClusters makes a folder with a file for each Cluster, and returns its path.
func (b *bench) writeClusters(clusters, pools int) (string, error) {
	dir, err := os.MkdirTemp(b.dir, fmt.Sprintf("%d-clusters-%d-pools-", clusters, pools))
	for i := 0; i < clusters && err == nil; i++ {
		cluster := b.clusterOf(i, pools)
		err = writeManifest(filepath.Join(dir, cluster.Name()+".yaml"), cluster)
	}
	return dir, err
}

func writeManifest(path string, objects ...object.Object) error {
	var documents [][]byte
	for _, o := range objects {
		document, err := yaml.Marshal(o)
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	return os.WriteFile(path, bytes.Join(documents, []byte("---\n")), 0o600)
}
