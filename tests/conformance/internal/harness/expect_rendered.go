package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/object"
)

// ExpectRendered renders an applied Cluster against the server's own CRDs, and expects the objects
// that the topology controller has made of it.
func (n *Namespace) ExpectRendered(class object.List, cluster object.Object) {
	t := n.t
	t.Helper()
	crds := Manifest(t, installedCRDs(t, class))
	live := n.Reconciled(cluster)
	cluster.Set("metadata.namespace", n.Name)
	command := Topopatch("render", "-f", Manifest(t, append(class, cluster)), "--crds", crds)
	var problems bytes.Buffer
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &problems)
	}
	// render also prints the Secrets that topopatch itself would create.
	rendered := slices.DeleteFunc(Parse(t, string(output)), func(o object.Object) bool {
		_, isOwned := o.Get("metadata.labels[topology.cluster.x-k8s.io/owned]")
		return !isOwned
	})
	for i, o := range rendered {
		// The kubeadm providers' webhooks add defaults that no CRD shows.
		if strings.HasPrefix(o.Kind(), "Kubeadm") {
			if rendered[i], err = n.DryRun(o); err != nil {
				t.Fatal(err)
			}
		}
	}
	if diff := cmp.Diff(intent(t, append(live.Objects, live.Cluster), live.Cluster), intent(t, rendered, live.Cluster)); diff != "" {
		t.Errorf("%s (-manager +render):\n%s", cluster.Name(), diff)
	}
}

// randomSuffix matches the end of a generated name, whose alphabet has no vowels.
var randomSuffix = regexp.MustCompile(`[bcdfghjklmnpqrstvwxz2456789]{5}$`)

// intent returns what the topology controller decides of each object, without what is random.
func intent(t *testing.T, objects object.List, cluster object.Object) map[string][]object.Object {
	t.Helper()
	replacements := []string{cluster.Text("metadata.uid"), "00000000-0000-0000-0000-000000000000"}
	for _, o := range objects {
		replacements = append(replacements, `"`+o.Name()+`"`, `"`+randomSuffix.ReplaceAllString(o.Name(), "xxxxx")+`"`)
	}
	encoded, err := json.Marshal(objects)
	var plain object.List
	if err == nil {
		err = json.Unmarshal([]byte(strings.NewReplacer(replacements...).Replace(string(encoded))), &plain)
	}
	if err != nil {
		t.Fatal(err)
	}
	byID := map[string][]object.Object{}
	for _, o := range plain {
		annotations := map[string]any{}
		for key, value := range o.At("metadata.annotations") {
			// Other controllers keep their own state in these.
			if !strings.HasPrefix(key, "machinedeployment.clusters.x-k8s.io/") && !strings.HasPrefix(key, "runtime.cluster.x-k8s.io/") {
				annotations[key] = value
			}
		}
		// The Cluster controller copies the endpoint from the infrastructure cluster.
		if o.Kind() == "Cluster" {
			delete(o.At("spec"), "controlPlaneEndpoint")
			// topopatch's controller keeps its own records there.
			delete(o.At("metadata.labels"), "topopatch.io/cluster-name")
			delete(annotations, "topopatch.io/encryption-keys")
		}
		namesakes := append(byID[o.ID()], object.Object{
			"apiVersion": o["apiVersion"], "namespace": o.Text("metadata.namespace"),
			"labels": o.At("metadata.labels"), "annotations": annotations, "spec": o["spec"],
		})
		slices.SortFunc(namesakes, func(a, b object.Object) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		byID[o.ID()] = namesakes
	}
	return byID
}

// installedCRDs returns the CRDs of the templates in class, and of what is made from them.
func installedCRDs(t *testing.T, class object.List) (objects object.List) {
	t.Helper()
	kinds := map[schema.GroupKind]bool{}
	for _, o := range class {
		if made, isTemplate := strings.CutSuffix(o.Kind(), "Template"); isTemplate {
			group := o.Unstructured().GroupVersionKind().Group
			kinds[schema.GroupKind{Group: group, Kind: made}] = true
			kinds[schema.GroupKind{Group: group, Kind: o.Kind()}] = true
		}
	}
	for kind := range kinds {
		mapping, err := Server.Client.RESTMapper().RESTMapping(kind)
		if err != nil {
			t.Fatal(err)
		}
		crd := object.Object{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}.Unstructured()
		if err := Server.Client.Get(t.Context(), client.ObjectKey{Name: mapping.Resource.GroupResource().String()}, crd); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, crd.Object)
	}
	return objects
}

// Manifest writes objects to a file, and returns its path.
func Manifest(t *testing.T, objects object.List) string {
	t.Helper()
	var stream []byte
	for _, o := range objects {
		encoded, err := json.MarshalIndent(o, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		stream = append(append(stream, "\n---\n"...), encoded...)
	}
	path := filepath.Join(t.TempDir(), "objects.yaml")
	if err := os.WriteFile(path, stream, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
