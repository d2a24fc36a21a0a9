// Package scenario gives the tests of `topopatch preflight` a Cluster, and a fake Prism Central that
// has everything that the Cluster refers to.
package scenario

import (
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/prism"
)

//go:embed manifest.yaml
var manifest []byte

// Image is the name of the image that the machines use.
const Image = "ubuntu-kube-v1.34.3"

// The UUIDs of the two Prism Elements. The machines are on East.
var (
	East = prism.UUID("cluster", "east")
	West = prism.UUID("cluster", "west")
)

// Scenario is an input and a Prism Central. A test edits both, and then calls Start.
type Scenario struct {
	prism.Config
	// Objects is the input. The fields below are parts of it.
	Objects object.List

	Cluster, Pool, Secret object.Object
	// Infrastructure is the spec of the NutanixCluster, and Worker that of the pool's NutanixMachines.
	Infrastructure, Worker object.Object
}

// New returns a scenario in which nothing is wrong.
func New(t *testing.T) *Scenario {
	t.Helper()
	objects, err := object.Parse(manifest)
	if err != nil {
		t.Fatal(err)
	}
	find := func(id string) object.Object { return objects[slices.Index(objects.IDs(), id)] }
	s := &Scenario{
		Config:         prism.Config{Inventory: inventory()},
		Objects:        objects,
		Cluster:        find("Cluster/demo"),
		Pool:           find("Cluster/demo").At("spec.topology.workers.machineDeployments[workers]"),
		Secret:         find("Secret/prism-central"),
		Infrastructure: find("NutanixClusterTemplate/plain").At("spec.template.spec"),
		Worker:         find("NutanixMachineTemplate/worker").At("spec.template.spec"),
	}
	s.LogIn(prism.Username, prism.Password)
	return s
}

func inventory() prism.Inventory {
	network := netip.MustParsePrefix("192.0.2.0/24")
	return prism.Inventory{
		prism.DomainManagers: {prism.DomainManager("pc.7.5", East)},
		prism.Users:          {prism.User(prism.Username)},
		prism.Clusters:       {prism.Cluster("central", "PRISM_CENTRAL"), prism.Cluster("east", "AOS"), prism.Cluster("west", "AOS")},
		prism.Hosts(East):    {prism.Host("east-1", 64, 512<<30)},
		prism.Hosts(West):    {prism.Host("west-1", 64, 512<<30)},
		prism.Subnets:        {prism.Managed(prism.VLAN("nodes", East), network), prism.Managed(prism.VLAN("nodes", West), network)},
		prism.Images:         {prism.Image(Image, 10)},
	}
}

// Credentials returns what the key `credentials` of a Secret holds for a username and password.
func Credentials(username, password string) string {
	return fmt.Sprintf(`[{"type": "basic_auth", "data": {"prismCentral": {"username": %q, "password": %q}}}]`, username, password)
}

// LogIn puts a username and password into the Secret.
func (s *Scenario) LogIn(username, password string) {
	s.Secret.Set("stringData.credentials", Credentials(username, password))
}

// Start serves Prism Central until the test ends, and gives the input its address and certificate.
func (s *Scenario) Start(t *testing.T) *prism.Server {
	t.Helper()
	server, err := prism.Start(s.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	s.Infrastructure.Set("prismCentral.address", server.Host)
	s.Infrastructure.Set("prismCentral.port", server.Port)
	s.Trust(server.Certificate)
	return server
}

// Trust replaces the trust bundle.
func (s *Scenario) Trust(certificates string) {
	s.Infrastructure.Set("prismCentral.additionalTrustBundle", object.Object{"kind": "String", "data": certificates})
}

// Bury puts other entities in front of those of a collection, which moves them to a later page.
func (s *Scenario) Bury(collection string, count int, named func(name string) object.Object) {
	var others object.List
	for i := range count {
		others = append(others, named(fmt.Sprint("other-", i)))
	}
	s.Inventory[collection] = append(others, s.Inventory[collection]...)
}

// ByName returns a reference by name.
func ByName(name string) object.Object { return object.Object{"type": "name", "name": name} }

// ByUUID returns a reference by UUID.
func ByUUID(uuid string) object.Object { return object.Object{"type": "uuid", "uuid": uuid} }
