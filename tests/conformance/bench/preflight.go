package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/prism"
	"topopatch/tests/conformance/preflight/scenario"
)

// variety says how many different things of each kind the Clusters of a fleet take in turn.
type variety struct{ elements, subnets, images, projects, categories int }

// preflightRun is what `preflight` cost for a fleet.
type preflightRun struct {
	requests, references int
	time                 span
}

// preflight counts the requests for a fleet on one Prism Central. A reference is one distinct Prism
// Central, Prism Element, subnet, image lookup, project or category that the fleet names.
func (b *bench) preflight() error {
	clusters := fleetSizes[0]
	table(fmt.Sprint("`preflight` of ", clusters, " Clusters"), "Distinct references", "Requests", "Time", "Target")
	for _, fleet := range []struct {
		name string
		variety
	}{
		{"One Prism Element, subnet and image", variety{1, 1, 1, 0, 0}},
		{"4 Prism Elements, 8 subnets, 3 images, 10 projects and 5 categories", variety{4, 8, 3, 10, 5}},
	} {
		log.Print(fleet.name)
		run, err := b.preflightFleet(clusters, fleet.variety)
		if err != nil {
			return err
		}
		row(fleet.name, run.references, run.requests, run.time, verdict("no more requests than references", run.requests <= run.references))
	}
	return nil
}

func (b *bench) preflightFleet(clusters int, v variety) (preflightRun, error) {
	central, err := prism.Start(prism.Config{Inventory: v.inventory()})
	if err != nil {
		return preflightRun{}, err
	}
	defer central.Close()

	var objects object.List
	references := map[string]bool{"Prism Central": true}
	for number := range clusters {
		cluster := b.clusterOf(number, 2)
		objects = append(objects, cluster, connect(cluster, number, central))
		for _, reference := range v.place(cluster, number) {
			references[reference] = true
		}
	}
	file := filepath.Join(b.dir, "preflight.yaml")
	if err := writeManifest(file, objects...); err != nil {
		return preflightRun{}, err
	}

	// A look-up that is given up is a warning, and must not count as a saving.
	cmd := exec.Command(b.topopatch, "preflight", "--deny-warnings", "--allow=prism-central-not-verified", "-f", b.classFile, "-f", file)
	// Nothing is inherited, so that the command can find no proxy, cluster or login of the caller's.
	cmd.Env = []string{}
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return preflightRun{}, fmt.Errorf("%s: %w\n%.2000s", cmd, err, output)
	}
	run := preflightRun{len(central.Requests()), len(references), span(time.Since(start))}
	if !slices.ContainsFunc(central.Requests(), func(r prism.Request) bool { return r.Path == prism.Images }) {
		return run, errors.New("preflight passed without reading the images")
	}
	return run, nil
}

// connect points a Cluster at Prism Central, and returns the Cluster's own Secret.
func connect(cluster object.Object, number int, central *prism.Server) object.Object {
	// The command would otherwise dial each control plane endpoint, which nothing here serves.
	cluster.Set("metadata.annotations[topopatch.io/skip-preflight]", "endpoint-in-use")
	site := cluster.At("spec.topology.variables[clusterConfig].value.nutanix")
	site.Set("controlPlaneEndpoint.host", fmt.Sprintf("198.19.%d.%d", number/250, 1+number%250))
	endpoint := site.At("prismCentralEndpoint")
	endpoint.Set("url", "https://"+central.Address())
	endpoint.Set("additionalTrustBundle", base64.StdEncoding.EncodeToString([]byte(central.Certificate)))

	secret := object.Object{"apiVersion": "v1", "kind": "Secret"}
	secret.Set("metadata", object.Object{"namespace": cluster.Text("metadata.namespace"), "name": endpoint.Text("credentials.secretRef.name")})
	secret.Set("stringData.credentials", scenario.Credentials(prism.Username, prism.Password))
	return secret
}

func numbered(kind string, number, among int) string { return fmt.Sprint(kind, "-", number%among) }

func (v variety) inventory() prism.Inventory {
	inventory := prism.Inventory{prism.DomainManagers: {prism.DomainManager("pc.7.5", prism.UUID("cluster", "pe-0"))}}
	for i := range v.elements {
		element := prism.Cluster(numbered("pe", i, v.elements), "AOS")
		inventory.Add(prism.Clusters, element)
		inventory.Add(prism.Hosts(element.Text("extId")), prism.Host(numbered("host", i, v.elements), 64, 512<<30))
	}
	for i := range v.subnets {
		subnet := prism.VLAN(numbered("subnet", i, v.subnets), prism.UUID("cluster", numbered("pe", i, v.elements)))
		// The range holds every Cluster's endpoint, and the pool holds none.
		inventory.Add(prism.Subnets, prism.Managed(subnet, netip.MustParsePrefix("198.18.0.0/15")))
	}
	for i := range v.images {
		inventory.Add(prism.Images, prism.Image(numbered("os", i, v.images)+"-kube-1.34.3-1", 1))
	}
	for i := range v.projects {
		inventory.Add(prism.Projects, prism.Project(numbered("project", i, v.projects)))
	}
	for i := range v.categories {
		inventory.Add(prism.Categories, prism.Category("Team", numbered("team", i, v.categories)))
	}
	return inventory
}

// place gives every machine of a Cluster its references, and returns their names.
func (v variety) place(cluster object.Object, number int) []string {
	element, subnet, os := numbered("pe", number%v.subnets, v.elements), numbered("subnet", number, v.subnets), numbered("os", number, v.images)
	names := []string{element, subnet, os}
	fields := object.Object{"cluster": scenario.ByName(element), "subnets": object.List{scenario.ByName(subnet)}, "imageLookup.baseOS": os}
	if v.projects > 0 {
		project := numbered("project", number, v.projects)
		names, fields["project"] = append(names, project), scenario.ByName(project)
	}
	if v.categories > 0 {
		team := numbered("team", number, v.categories)
		names, fields["additionalCategories"] = append(names, team), object.List{{"key": "Team", "value": team}}
	}

	variables := cluster.Items("spec.topology.variables")
	for _, pool := range cluster.Items(poolsPath) {
		variables = append(variables, pool.Items("variables.overrides")...)
	}
	for _, variable := range variables {
		details := variable.At("value.nutanix.machineDetails")
		if details == nil {
			details = variable.At("value.controlPlane.nutanix.machineDetails")
		}
		for field, value := range fields {
			details.Set(field, value)
		}
	}
	return names
}
