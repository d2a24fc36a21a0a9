package prism

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"time"

	"topopatch/tests/conformance/internal/object"
)

const v3 = "/api/nutanix/v3"

// The paths of the collections.
const (
	DomainManagers    = "/api/prism/v4.2/config/domain-managers"
	Categories        = "/api/prism/v4.2/config/categories"
	Tasks             = "/api/prism/v4.2/config/tasks"
	Users             = "/api/iam/v4.0/authn/users"
	Clusters          = "/api/clustermgmt/v4.2/config/clusters"
	StorageContainers = "/api/clustermgmt/v4.2/config/storage-containers"
	Subnets           = "/api/networking/v4.2/config/subnets"
	Images            = "/api/vmm/v4.2/content/images"
	VMs               = "/api/vmm/v4.2/ahv/config/vms"
	Projects          = v3 + "/projects"
)

// Hosts returns the path of a Prism Element's hosts.
func Hosts(element string) string { return Clusters + "/" + element + "/hosts" }

// PhysicalGPUs returns the path of a Prism Element's physical GPU profiles.
func PhysicalGPUs(element string) string { return Clusters + "/" + element + "/physical-gpu-profiles" }

// VirtualGPUs returns the path of a Prism Element's virtual GPU profiles.
func VirtualGPUs(element string) string { return Clusters + "/" + element + "/virtual-gpu-profiles" }

// ReservedIPs returns the path of a subnet's reserved addresses.
func ReservedIPs(subnet string) string { return Subnets + "/" + subnet + "/reserved-ips" }

// Inventory maps the path of each collection to its entities.
type Inventory map[string]object.List

// Add appends entities to a collection.
func (i Inventory) Add(collection string, entities ...object.Object) {
	i[collection] = append(i[collection], entities...)
}

func (i Inventory) clone() Inventory {
	copied := Inventory{}
	for collection, entities := range i {
		for _, entity := range entities {
			copied.Add(collection, entity.Clone())
		}
	}
	return copied
}

// UUID returns the same UUID for the same words. An entity's UUID is that of its kind and name, such as
// UUID("image", "ubuntu"), followed by its Prism Element's UUID if a name may recur on another.
func UUID(words ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return fmt.Sprintf("%x-%x-4%.3s-8%.3s-%x", sum[:4], sum[4:6], fmt.Sprintf("%x", sum[6:8]), fmt.Sprintf("%x", sum[8:10]), sum[10:16])
}

// entity returns plain JSON with the type that the SDK decodes by.
func entity(objectType string, fields object.Object) object.Object {
	e := object.Object{"$objectType": objectType}
	for path, value := range fields {
		e.Set(path, value)
	}
	return e
}

// DomainManager describes Prism Central, which runs on a Prism Element.
func DomainManager(version, host string) object.Object {
	return entity("prism.v4.config.DomainManager", object.Object{
		"extId": UUID("domain manager"), "config.buildInfo.version": version, "hostingClusterExtId": host,
	})
}

// User is an account.
func User(name string) object.Object {
	return entity("iam.v4.authn.User", object.Object{"extId": UUID("user", name), "username": name, "userType": "LOCAL"})
}

// Cluster is a Prism Element if its function is AOS, and Prism Central's own entry if it is PRISM_CENTRAL.
func Cluster(name, function string) object.Object {
	return entity("clustermgmt.v4.config.Cluster", object.Object{
		"extId": UUID("cluster", name), "name": name,
		"config.clusterFunction": []string{function}, "config.isAvailable": true, "config.hypervisorTypes": []string{"AHV"},
	})
}

// Host is a hypervisor.
func Host(name string, threads int, memoryBytes int64) object.Object {
	return entity("clustermgmt.v4.config.Host", object.Object{
		"extId": UUID("host", name), "hostName": name, "numberOfCpuThreads": threads, "memorySizeBytes": memoryBytes,
	})
}

// PhysicalGPU is a profile that passes a whole GPU through.
func PhysicalGPU(name string, deviceID int, inUse bool) object.Object {
	return gpu("PhysicalGpuProfile", "physicalGpuConfig", "PASSTHROUGH_COMPUTE", name, deviceID, inUse)
}

// VirtualGPU is a profile for a share of a GPU.
func VirtualGPU(name string, deviceID int, inUse bool) object.Object {
	return gpu("VirtualGpuProfile", "virtualGpuConfig", "VIRTUAL", name, deviceID, inUse)
}

func gpu(kind, field, gpuType, name string, deviceID int, inUse bool) object.Object {
	return entity("clustermgmt.v4.config."+kind, object.Object{
		"extId": UUID(kind, name, fmt.Sprint(inUse)),
		field:   object.Object{"deviceName": name, "deviceId": deviceID, "isInUse": inUse, "type": gpuType, "vendorName": "kNvidia"},
	})
}

// StorageContainer has a containerExtId, and no extId.
func StorageContainer(name, element string) object.Object {
	return entity("clustermgmt.v4.config.StorageContainer", object.Object{
		"containerExtId": UUID("container", name, element), "name": name, "clusterExtId": element,
	})
}

// Overlay is a subnet of no Prism Element.
func Overlay(name string) object.Object {
	return entity("networking.v4.config.Subnet", object.Object{
		"extId": UUID("subnet", name), "name": name, "subnetType": "OVERLAY", "vpcReference": UUID("vpc"),
	})
}

// VLAN is a subnet of one Prism Element, whose addresses Prism Central does not manage.
func VLAN(name, element string) object.Object {
	return entity("networking.v4.config.Subnet", object.Object{
		"extId": UUID("subnet", name, element), "name": name, "subnetType": "VLAN", "networkId": 120,
		"clusterReference": element, "clusterReferenceList": []string{element},
	})
}

// Managed gives a subnet an IPv4 range of /24 or more. The range's first 256 addresses hold the gateway
// at .1, a pool from .100 to .199 and the DHCP server at .254. It returns the subnet.
func Managed(subnet object.Object, network netip.Prefix) object.Object {
	address := func(last byte) object.Object {
		bytes := network.Addr().As4()
		bytes[3] = last
		return object.Object{"value": netip.AddrFrom4(bytes).String(), "prefixLength": 32}
	}
	subnet.Set("ipConfig", object.List{{"ipv4": object.Object{
		"ipSubnet":          object.Object{"ip": address(0), "prefixLength": network.Bits()},
		"defaultGatewayIp":  address(1),
		"dhcpServerAddress": address(254),
		"poolList":          object.List{{"startIp": address(100), "endIp": address(199)}},
	}}})
	return subnet
}

// ReservedIP is an address that no VM is given.
func ReservedIP(address string) object.Object {
	return entity("networking.v4.config.ReservedIp", object.Object{"extId": UUID("address", address), "ipv4Address": address})
}

// Image is a disk image of 10 GiB, made on a day of January 2026.
func Image(name string, day int) object.Object {
	return entity("vmm.v4.content.Image", object.Object{
		"extId": UUID("image", name), "name": name, "type": "DISK_IMAGE", "sizeBytes": int64(10 << 30),
		"createTime": time.Date(2026, time.January, day, 12, 0, 0, 0, time.UTC),
	})
}

// Category is one value of a key.
func Category(key, value string) object.Object {
	return entity("prism.v4.config.Category", object.Object{"extId": UUID("category", key, value), "key": key, "value": value, "type": "USER"})
}

// Task is an operation on the entity with a UUID.
func Task(operation, status, affected string) object.Object {
	return entity("prism.v4.config.Task", object.Object{
		"extId": "ZXJnb24=:" + UUID("task", operation, status, affected), "operation": operation, "status": status,
		"entitiesAffected": object.List{{"extId": affected}},
	})
}

// Project is an entity of the v3 API.
func Project(name string) object.Object {
	project := object.Object{}
	project.Set("metadata", object.Object{"kind": "project", "uuid": UUID("project", name)})
	project.Set("spec.name", name)
	project.Set("status", object.Object{"name": name, "state": "COMPLETE"})
	return project
}
