//go:build slow

package capx

import (
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/prism"
	"topopatch/tests/conformance/preflight/scenario"
)

// edit changes the worker's template, or what Prism Central holds. The control plane's references stay
// good, because only a worker is given to CAPX.
type edit func(*scenario.Scenario)

var (
	byName, byUUID = scenario.ByName, scenario.ByUUID
	east, west     = scenario.East, scenario.West
	unknown        = prism.UUID("nothing")

	rocky   = prism.Image("rocky-kube-v1.34.3", 5)
	rockyID = rocky.Text("extId")
	blue    = prism.Project("blue")
	tier    = prism.Category("Tier", "Gold")
	fast    = prism.StorageContainer("fast", east)
	l4      = prism.PhysicalGPU("Ada L4", 10168, false)
)

// No row says what should happen: CAPX decides.
var references = map[string]edit{
	"nothing changed": all(),

	"login with a key as the password": func(s *scenario.Scenario) { s.LogIn("X-ntnx-api-key", prism.APIKey) },
	"login with a wrong password":      func(s *scenario.Scenario) { s.LogIn(prism.Username, "wrong") },

	"element by another name":         element(byName("west")),
	"element by UUID":                 element(byUUID(west)),
	"element misspelt":                element(byName("wset")),
	"element by an unknown UUID":      element(byUUID(unknown)),
	"element left out":                func(s *scenario.Scenario) { s.Worker.Delete("cluster") },
	"element with a duplicate name":   all(has(prism.Clusters, twin(prism.Cluster("west", "AOS"))), element(byName("west"))),
	"element named as Prism Central":  all(has(prism.Clusters, twin(prism.Cluster("west", "PRISM_CENTRAL"))), element(byName("west"))),
	"element is Prism Central":        all(onOverlay, element(byName("central"))),
	"element is Prism Central's UUID": all(onOverlay, element(byUUID(prism.UUID("cluster", "central")))),
	"element unavailable":             all(north(false), onOverlay, element(byName("north"))),
	"element with a quote":            all(has(prism.Clusters, prism.Cluster("Ann's", "AOS")), onOverlay, element(byName("Ann's"))),
	"element on a later page": all(element(byName("west")), func(s *scenario.Scenario) {
		s.Bury(prism.Clusters, 120, func(name string) object.Object { return prism.Cluster(name, "AOS") })
	}),

	"subnet by UUID":                    subnets(byUUID(prism.UUID("subnet", "nodes", east))),
	"subnet misspelt":                   subnets(byName("node")),
	"subnet by an unknown UUID":         subnets(byUUID(unknown)),
	"subnet left out":                   func(s *scenario.Scenario) { s.Worker.Delete("subnet") },
	"subnet on another element":         all(has(prism.Subnets, prism.VLAN("far", west)), subnets(byName("far"))),
	"subnet on another element by UUID": subnets(byUUID(prism.UUID("subnet", "nodes", west))),
	"subnet is an overlay":              onOverlay,
	"subnet is a VLAN and an overlay":   all(onOverlay, has(prism.Subnets, prism.VLAN("vpc", east))),
	"subnet with a duplicate name":      all(has(prism.Subnets, prism.VLAN("data", east), twin(prism.VLAN("data", east))), subnets(byName("data"))),
	"subnet by clusterReference alone":  all(has(prism.Subnets, with(prism.VLAN("data", east), "clusterReferenceList", nil)), subnets(byName("data"))),
	"subnet by clusterReferenceList":    all(has(prism.Subnets, with(prism.VLAN("data", west), "clusterReferenceList", []string{west, east})), subnets(byName("data"))),
	"subnet with a quote":               all(has(prism.Subnets, prism.VLAN("Ann's", east)), subnets(byName("Ann's"))),
	"subnet with a space and a plus":    all(has(prism.Subnets, prism.VLAN("a b+c", east)), subnets(byName("a b+c"))),
	"second subnet good":                all(has(prism.Subnets, prism.VLAN("data", east)), subnets(byName("nodes"), byName("data"))),
	"second subnet misspelt":            subnets(byName("nodes"), byName("dtaa")),

	"image by UUID":                    image(byUUID(rockyID)),
	"image misspelt":                   image(byName("rokcy-kube-v1.34.3")),
	"image by a prefix":                image(byName("rocky")),
	"image by an unknown UUID":         image(byUUID(unknown)),
	"image with a duplicate name":      all(has(prism.Images, twin(rocky)), image(byName("rocky-kube-v1.34.3"))),
	"image with a duplicate, by UUID":  all(has(prism.Images, twin(rocky)), image(byUUID(rockyID))),
	"image of another version":         all(has(prism.Images, prism.Image("rocky-kube-v1.33.1", 1)), image(byName("rocky-kube-v1.33.1"))),
	"image with a quote":               all(has(prism.Images, prism.Image("Ann's v1.34.3", 1)), image(byName("Ann's v1.34.3"))),
	"image larger than the disk":       all(has(prism.Images, with(prism.Image("big-v1.34.3", 1), "sizeBytes", 50<<30)), image(byName("big-v1.34.3"))),
	"image being deleted":              all(task("kImageDelete", "RUNNING", rockyID), image(byName("rocky-kube-v1.34.3"))),
	"image about to be deleted":        all(task("kImageDelete", "QUEUED", rockyID), image(byUUID(rockyID))),
	"image whose deletion failed":      all(task("kImageDelete", "FAILED", rockyID), image(byUUID(rockyID))),
	"image being updated":              all(task("kImageUpdate", "RUNNING", rockyID), image(byUUID(rockyID))),
	"image beside one that is deleted": all(task("kImageDelete", "RUNNING", unknown), image(byUUID(rockyID))),

	"lookup":                           lookup("rocky", "{{.BaseOS}}-kube-v{{.K8sVersion}}"),
	"lookup of part of a name":         lookup("ocky", "{{.BaseOS}}-kube"),
	"lookup anchored":                  lookup("ocky", "^{{.BaseOS}}-kube"),
	"lookup misspelt":                  lookup("rokcy", "{{.BaseOS}}-kube-v{{.K8sVersion}}"),
	"lookup that expects the v":        lookup("rocky", "{{.BaseOS}}-kube-{{.K8sVersion}}"),
	"lookup written as a glob":         lookup("rocky", "{{.BaseOS}}-*-v{{.K8sVersion}}"),
	"lookup with alternatives":         lookup("rocky", `(?i)^(ALMA|{{.BaseOS}})-\w+-V{{.K8sVersion}}$`),
	"lookup with a template function":  lookup("rocky", `{{printf "%s-kube" .BaseOS}}`),
	"lookup with a bad expression":     lookup("rocky", "{{.BaseOS}}-kube-("),
	"lookup with a bad template":       lookup("rocky", "{{.BaseOS}-kube"),
	"lookup with an unknown field":     lookup("rocky", "{{.OS}}-kube"),
	"lookup by the default format":     all(has(prism.Images, prism.Image("capx-rocky-1.34.3-1", 1)), lookup("rocky", "")),
	"lookup by default finds nothing":  lookup("rocky", ""),
	"lookup finds another version":     all(has(prism.Images, prism.Image("alma-v1.34.30", 1)), lookup("alma", "{{.BaseOS}}-v{{.K8sVersion}}")),
	"lookup finds equal names":         all(has(prism.Images, twin(rocky)), lookup("rocky", "{{.BaseOS}}")),
	"lookup's newest is being deleted": all(has(prism.Images, prism.Image("rocky-old", 1)), task("kImageDelete", "RUNNING", rockyID), lookup("rocky", "{{.BaseOS}}")),
	"lookup's oldest is being deleted": all(has(prism.Images, prism.Image("rocky-new", 9)), task("kImageDelete", "RUNNING", rockyID), lookup("rocky", "{{.BaseOS}}")),
	"lookup with a plus in the version": all(has(prism.Images, prism.Image("alma-1.34.3+fips.0", 1)), lookup("alma", "{{.BaseOS}}-{{.K8sVersion}}"),
		func(s *scenario.Scenario) { s.Cluster.Set("spec.topology.version", "v1.34.3+fips.0") }),
	"lookup on a later page": all(lookup("rocky", "{{.BaseOS}}"), func(s *scenario.Scenario) {
		s.Bury(prism.Images, 120, func(name string) object.Object { return prism.Image(name, 1) })
	}),

	"project":                       project(byName("blue")),
	"project by UUID":               project(byUUID(blue.Text("metadata.uuid"))),
	"project misspelt":              project(byName("bleu")),
	"project by an unknown UUID":    project(byUUID(unknown)),
	"project with a duplicate name": all(has(prism.Projects, with(blue, "metadata.uuid", unknown)), project(byName("blue"))),
	"project with a quote":          all(has(prism.Projects, prism.Project("Ann's")), project(byName("Ann's"))),
	"project on a later page":       all(project(byName("blue")), func(s *scenario.Scenario) { s.Bury(prism.Projects, 120, prism.Project) }),

	"category":                       category("Tier", "Gold"),
	"category with a wrong key":      category("Teir", "Gold"),
	"category with a wrong value":    category("Tier", "Glod"),
	"category with another's value":  all(has(prism.Categories, prism.Category("Team", "Web")), category("Tier", "Web")),
	"category with a quote":          all(has(prism.Categories, prism.Category("Team", "Ann's")), category("Team", "Ann's")),
	"category that CAPX creates":     category("KubernetesClusterName", "demo"),
	"category of an unknown Cluster": category("KubernetesClusterName", "other"),

	"GPU by name":                  gpus(gpuNamed("Ada L4")),
	"GPU by device ID":             gpus(gpuWithID(10168)),
	"GPU misspelt":                 gpus(gpuNamed("Ada L5")),
	"GPU by an unknown device ID":  gpus(gpuWithID(10169)),
	"GPU twice":                    gpus(gpuNamed("Ada L4"), gpuNamed("Ada L4")),
	"GPU on another element":       all(element(byName("west")), gpus(gpuNamed("Ada L4"))),
	"GPU with a quote":             all(has(prism.PhysicalGPUs(east), prism.PhysicalGPU("Ann's", 7, false)), gpus(gpuNamed("Ann's"))),
	"GPU in use":                   all(has(prism.PhysicalGPUs(east), prism.PhysicalGPU("T4", 7, true)), gpus(gpuNamed("T4"))),
	"GPU in use beside a free one": all(has(prism.PhysicalGPUs(east), prism.PhysicalGPU("Ada L4", 10168, true)), gpus(gpuNamed("Ada L4"))),
	"virtual GPU by name":          all(has(prism.VirtualGPUs(east), prism.VirtualGPU("L4-4Q", 7, false)), gpus(gpuNamed("L4-4Q"))),
	"virtual GPU by device ID":     all(has(prism.VirtualGPUs(east), prism.VirtualGPU("L4-4Q", 7, false)), gpus(gpuWithID(7))),
	"virtual GPU in use":           all(has(prism.VirtualGPUs(east), prism.VirtualGPU("L4-4Q", 7, true)), gpus(gpuNamed("L4-4Q"))),

	"container":                            container(byName("fast")),
	"container by UUID":                    container(byUUID(fast.Text("containerExtId"))),
	"container misspelt":                   container(byName("fats")),
	"container by an unknown UUID":         container(byUUID(unknown)),
	"container on another element":         all(element(byName("west")), container(byName("fast"))),
	"container on another element by UUID": all(element(byName("west")), container(byUUID(fast.Text("containerExtId")))),
	"container with a duplicate name":      all(has(prism.StorageContainers, with(fast, "containerExtId", unknown)), container(byName("fast"))),
	"container with a quote":               all(has(prism.StorageContainers, prism.StorageContainer("Ann's", east)), container(byName("Ann's"))),

	"disk source by UUID":            source(byUUID(rockyID)),
	"disk source by name":            source(byName("rocky-kube-v1.34.3")),
	"disk source by an unknown UUID": source(byUUID(unknown)),
	"disk source being deleted":      all(task("kImageDelete", "RUNNING", rockyID), source(byUUID(rockyID))),

	"memory beyond any host": set("memorySize", "1Ti"),
	"vCPUs beyond any host":  set("vcpuSockets", 128),

	"failure domain":                         domain(byName("west"), byName("nodes")),
	"failure domain by UUID":                 domain(byUUID(west), byUUID(prism.UUID("subnet", "nodes", west))),
	"failure domain with a wrong element":    domain(byName("wset"), byName("nodes")),
	"failure domain with a wrong subnet":     domain(byName("west"), byName("node")),
	"failure domain with a far subnet":       all(has(prism.Subnets, prism.VLAN("data", east)), domain(byName("west"), byName("data"))),
	"failure domain unavailable":             all(north(false), onOverlay, domain(byName("north"), byName("vpc"))),
	"failure domain of unknown availability": all(north(nil), onOverlay, domain(byName("north"), byName("vpc"))),
	"failure domain over a wrong template":   all(element(byName("wset")), subnets(byName("node")), domain(byName("west"), byName("nodes"))),
	"failure domain without the GPU":         all(gpus(gpuNamed("Ada L4")), domain(byName("west"), byName("nodes"))),
	"failure domain without the container":   all(container(byName("fast")), domain(byName("west"), byName("nodes"))),
	"failure domain with the container":      all(element(byName("west")), container(byName("fast")), domain(byName("east"), byName("nodes"))),
	"inline failure domain":                  inlineDomain(byName("west"), byName("nodes")),
	"inline failure domain misspelt":         inlineDomain(byName("wset"), byName("nodes")),
	"inline failure domain over an object":   all(domain(byName("wset"), byName("nodes")), inlineDomain(byName("west"), byName("nodes"))),
}

// Each of these runs twice, because it is not known whether a real Prism Central's filters ignore case.
var otherCase = map[string]edit{
	"element in another case":     element(byName("West")),
	"element beside another case": all(has(prism.Clusters, prism.Cluster("West", "AOS")), element(byName("west"))),
	"subnet in another case":      subnets(byName("Nodes")),
	"subnet beside another case":  has(prism.Subnets, prism.VLAN("Nodes", east)),
	"image in another case":       image(byName("Rocky-kube-v1.34.3")),
	"image beside another case":   all(has(prism.Images, prism.Image("Rocky-kube-v1.34.3", 1)), image(byName("rocky-kube-v1.34.3"))),
	"lookup in another case":      lookup("Rocky", "{{.BaseOS}}"),
	"project in another case":     project(byName("Blue")),
	"project beside another case": all(has(prism.Projects, prism.Project("Blue")), project(byName("blue"))),
	"category in another case":    category("tier", "gold"),
	"GPU in another case":         gpus(gpuNamed("ada l4")),
	"container in another case":   container(byName("Fast")),
}

var onOverlay = all(has(prism.Subnets, prism.Overlay("vpc")), subnets(byName("vpc")))

func all(edits ...edit) edit {
	return func(s *scenario.Scenario) {
		for _, change := range edits {
			change(s)
		}
	}
}

func has(collection string, entities ...object.Object) edit {
	return func(s *scenario.Scenario) { s.Inventory.Add(collection, entities...) }
}

func set(field string, value any) edit {
	return func(s *scenario.Scenario) { s.Worker.Set(field, value) }
}

// with returns a copy of an entity with one field changed, or removed if the value is nil.
func with(entity object.Object, field string, value any) object.Object {
	copied := entity.Clone()
	if value == nil {
		copied.Delete(field)
	} else {
		copied.Set(field, value)
	}
	return copied
}

// twin returns a copy of an entity with another UUID.
func twin(entity object.Object) object.Object {
	return with(entity, "extId", prism.UUID("twin", entity.Text("extId")))
}

func north(isAvailable any) edit {
	return has(prism.Clusters, with(prism.Cluster("north", "AOS"), "config.isAvailable", isAvailable))
}

func task(operation, status, affected string) edit {
	return has(prism.Tasks, prism.Task(operation, status, affected))
}

func element(reference object.Object) edit { return set("cluster", reference) }

func subnets(references ...object.Object) edit { return set("subnet", references) }

// The edits from here to source also give Prism Central one entity of their kind.

func image(reference object.Object) edit {
	return all(has(prism.Images, rocky), set("image", reference))
}

func lookup(baseOS, format string) edit {
	wanted := object.Object{"baseOS": baseOS}
	if format != "" {
		wanted["format"] = format
	}
	return all(has(prism.Images, rocky), set("imageLookup", wanted), func(s *scenario.Scenario) { s.Worker.Delete("image") })
}

func project(reference object.Object) edit {
	return all(has(prism.Projects, blue), set("project", reference))
}

func category(key, value string) edit {
	return all(has(prism.Categories, tier), set("additionalCategories", object.List{{"key": key, "value": value}}))
}

func gpus(references ...object.Object) edit {
	return all(has(prism.PhysicalGPUs(east), l4), set("gpus", references))
}

func container(reference object.Object) edit {
	disk := object.Object{"diskSize": "20Gi", "storageConfig": object.Object{"diskMode": "Standard", "storageContainer": reference}}
	return all(has(prism.StorageContainers, fast), set("dataDisks", object.List{disk}))
}

func source(reference object.Object) edit {
	return all(has(prism.Images, rocky), set("dataDisks", object.List{{"diskSize": "20Gi", "dataSource": reference}}))
}

func gpuNamed(name string) object.Object { return object.Object{"type": "name", "name": name} }

func gpuWithID(id int) object.Object { return object.Object{"type": "deviceID", "deviceID": id} }

// domain puts the worker into a NutanixFailureDomain.
func domain(element, subnet object.Object) edit {
	return func(s *scenario.Scenario) {
		o := object.Object{"apiVersion": nutanixAPI, "kind": "NutanixFailureDomain"}
		o.Set("metadata.name", "zone")
		o.Set("spec", object.Object{"prismElementCluster": element, "subnets": object.List{subnet}})
		s.Objects = append(s.Objects, o)
		s.Pool.Set("failureDomain", "zone")
	}
}

// inlineDomain puts the worker into a failure domain of the NutanixCluster's deprecated list.
func inlineDomain(element, subnet object.Object) edit {
	return func(s *scenario.Scenario) {
		s.Infrastructure.Set("failureDomains", object.List{{"name": "zone", "controlPlane": true, "cluster": element, "subnets": object.List{subnet}}})
		s.Pool.Set("failureDomain", "zone")
	}
}
