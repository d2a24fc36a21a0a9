package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/object"
)

const addonsEach = 5

// addons measures `serve` with a fleet that it installs add-ons in, once all are ready.
func (b *bench) addons() error {
	size := fleetSizes[1]
	log.Printf("%d Clusters with %d add-ons each", size, addonsEach)
	p, err := b.newPlane()
	if err != nil {
		return err
	}
	defer p.Stop()
	if err := b.populate(p, size, withAddons); err != nil {
		return err
	}
	if err := capi.InstallCRDs(context.Background(), p.Group, p.api, capi.HelmModule); err != nil {
		return err
	}
	s, err := p.startTopopatch(b.topopatch)
	if err != nil {
		return err
	}
	if err := p.deliver(size); err != nil {
		return err
	}
	settled, err := p.settle(size)
	if err != nil {
		return err
	}
	time.Sleep(b.rest())
	after, err := p.writes()
	if err != nil {
		return err
	}
	memory, err := memoryOf(s.pid)
	table("`serve` with 2,000 Clusters of five add-ons each", "topopatch", "Target")
	limit("Peak memory", memory.peak, 150)
	others := after.others() - settled.others()
	row(fmt.Sprint("Writes in ", span(b.rest()), " at rest"), fmt.Sprintf("%d to the Lease, %d others", after["leases"]-settled["leases"], others),
		verdict("only the Lease", after["leases"] > settled["leases"] && others == 0))
	return err
}

// withAddons makes a Cluster look running, and asks for Cilium, Multus, MetalLB, NFD and COSI.
func withAddons(cluster object.Object) {
	const config = "spec.topology.variables[clusterConfig].value"
	cluster.Set("spec.controlPlaneEndpoint", object.Object{"host": cluster.Text(config + ".nutanix.controlPlaneEndpoint.host"), "port": 6443})
	cluster.Set("spec.infrastructureRef", object.Object{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "NutanixCluster", "name": cluster.Name()})
	cluster.Set(config+".addons", fields{
		"ccm": fields{"install": false}, "cni": fields{"provider": "Cilium"}, "nfd": fields{}, "cosi": fields{},
		"serviceLoadBalancer": fields{"provider": "MetalLB", "configuration": fields{"addressRanges": []fields{{"start": "203.0.113.1", "end": "203.0.113.9"}}}},
	})
}

// deliver stands in for Cluster API and its Helm add-on provider, until every Cluster's add-ons are ready.
func (p *plane) deliver(clusters int) error {
	const addons = "addons.cluster.x-k8s.io/"
	seen := map[string]bool{}
	return p.Wait(30*time.Minute, func(ctx context.Context) error {
		time.Sleep(5 * time.Second)
		sets, setsErr := p.list(ctx, addons+"v1beta2", "ClusterResourceSet")
		proxies, proxiesErr := p.list(ctx, addons+"v1alpha1", "HelmChartProxy")
		var work errgroup.Group
		work.SetLimit(8)
		for _, o := range append(sets, proxies...) {
			if !seen[o.ID()] {
				seen[o.ID()] = true
				work.Go(func() error { return p.carryOut(ctx, o) })
			}
		}
		err := work.Wait()
		all, allErr := p.list(ctx, "cluster.x-k8s.io/v1beta2", "Cluster")
		ready := 0
		for _, cluster := range all {
			if cluster.Text("status.conditions[AddonsReady].status") == "True" {
				ready++
			}
		}
		log.Printf("%d proxies, %d Clusters ready", len(proxies), ready)
		if ready < clusters || len(proxies) != clusters*addonsEach {
			err = errors.Join(err, fmt.Errorf("%d Clusters are ready, with %d proxies", ready, len(proxies)))
		}
		return errors.Join(setsErr, proxiesErr, allErr, err)
	})
}

// carryOut reports a ClusterResourceSet as applied, or gives a HelmChartProxy a release that is ready.
func (p *plane) carryOut(ctx context.Context, o object.Object) error {
	condition := "ResourcesApplied"
	if o.Kind() == "HelmChartProxy" {
		const clusterLabel = "metadata.labels[cluster.x-k8s.io/cluster-name]"
		release := object.Object{"apiVersion": o["apiVersion"], "kind": "HelmReleaseProxy"}
		release.Set("metadata", fields{"name": o.Name(), "namespace": o.Text("metadata.namespace")})
		release.Set(clusterLabel, o.Text(clusterLabel))
		release.Set("metadata.labels[helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name]", o.Name())
		release.Set("spec", fields{"clusterRef": fields{}, "values": o.Text("spec.valuesTemplate")})
		for _, field := range []string{"spec.chartName", "spec.repoURL", "spec.version"} {
			release.Set(field, o.Text(field))
		}
		if err := p.api.Client.Create(ctx, release.Unstructured()); err != nil {
			return err
		}
		o, condition = release, "Ready"
	}
	status := fmt.Appendf(nil, `{"status": {"observedGeneration": 1, "conditions": [{"type": %q, "status": "True", "reason": "Done",
		"message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}}`, condition)
	return p.api.Client.Status().Patch(ctx, o.Unstructured(), client.RawPatch(types.MergePatchType, status))
}

func (p *plane) list(ctx context.Context, apiVersion, kind string) (objects object.List, err error) {
	all := &unstructured.UnstructuredList{}
	all.SetAPIVersion(apiVersion)
	all.SetKind(kind + "List")
	err = p.api.Client.List(ctx, all)
	for _, item := range all.Items {
		objects = append(objects, item.Object)
	}
	return objects, err
}
