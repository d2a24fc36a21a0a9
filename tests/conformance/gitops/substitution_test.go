package gitops

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"
)

var variables = map[string]string{"A": "v1.34.3", "B": "Eu-West-1", "EMPTY": "", "PATH_1": "a/b/a.tar.gz", "N": "2", "U": "ünï"}

// form draws a `${VAR}` form, or something that is nearly one.
func form(r *rand.Rand, depth int) string {
	pick := func(all ...string) string { return all[r.IntN(len(all))] }
	argument := func() string {
		if depth > 0 && r.IntN(5) == 0 {
			return form(r, depth-1)
		}
		return pick("a", "v", "*.", ".*", "-", "?", "[a-v]", "1", "x$y", `\/`, "$$", "West", "")
	}
	name := pick("A", "A", "B", "B", "EMPTY", "PATH_1", "PATH_1", "N", "U", "UNSET")
	switch r.IntN(9) {
	case 0:
		return pick("$", "$$", "$"+name, "$${"+name+"}", "${ "+name+" }", "${"+name, "${}", "${#"+name+"}", "${"+name+"-a}", `\\`)
	case 1:
		return "${" + name + pick("", "", "^", "^^", ",", ",,") + "}"
	case 2, 3:
		return "${" + name + pick(":=", ":-", "=", ":?", ":+") + argument() + "}"
	case 4:
		return "${" + pick("A", "B", "EMPTY") + ":" + pick("0", "1", "30", "${N}", "a") + pick("", ":2", ":40", ":-2", ":-40") + "}"
	case 5, 6:
		return "${" + name + pick("#", "##", "%", "%%") + argument() + "}"
	default:
		return "${" + name + pick("/", "//", "/#", "/%") + argument() + "/" + argument() + "}"
	}
}

// Each form stands in an annotation of its own Cluster. Flux's package is given kustomize's output.
func TestSubstitutionsAreThoseOfFlux(t *testing.T) {
	t.Parallel()
	r, random := newRepository(t), rand.New(rand.NewPCG(1, 2))
	settings, err := json.Marshal(variables)
	must(t, err)
	r.write("pointer/forms.yaml", strings.Replace(r.read("flux/staging.yaml"), "./clusters/staging", "./forms", 1)+"  postBuild: {substitute: "+string(settings)+"}\n")
	r.write("forms/kustomization.yaml", "namespace: fleet\nresources: [all.yaml]\n")
	forms := make([]string, 400)
	write := func(takes func(int) bool) {
		var all strings.Builder
		for i, text := range forms {
			if takes(i) {
				quoted, _ := json.Marshal("<" + text + ">")
				fmt.Fprintf(&all, "---\napiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c%d, annotations: {form: %s}}\nspec: {topology: {classRef: {name: topopatch-aws-v2}, version: v1.34.3, variables: [{name: clusterConfig, value: {addons: {ccm: {install: false}}}}]}}\n", i, quoted)
			}
		}
		r.write("forms/all.yaml", all.String())
	}
	for i := range forms {
		forms[i] = form(random, 2)
	}
	write(func(int) bool { return true })
	want := map[string]string{}
	for document := range strings.SplitSeq(r.run(os.Getenv("KUSTOMIZE"), "build", "forms").exits(0).stdout, "\n---\n") {
		filled, err := envsubst.Eval(document, func(name string) (string, bool) { value, isSet := variables[name]; return value, isSet })
		var cluster annotated
		if err == nil && yaml.Unmarshal([]byte(filled), &cluster) == nil {
			want[cluster.Metadata.Name] = cluster.Metadata.Annotations["form"]
		}
	}
	isAccepted := func(i int) bool { _, found := want[fmt.Sprint("c", i)]; return found }
	if len(want) < len(forms)/2 || len(want) == len(forms) {
		t.Fatalf("Flux accepts %d of %d forms", len(want), len(forms))
	}

	write(isAccepted)
	var rendered struct{ Items []annotated }
	must(t, json.Unmarshal([]byte(r.topopatch("render -f classes pointer -o json").exits(0).stdout), &rendered))
	got := map[string]string{}
	for _, item := range rendered.Items {
		if item.Kind == "Cluster" {
			got[item.Metadata.Name] = item.Metadata.Annotations["form"]
		}
	}
	refused := 0
	for i, text := range forms {
		if name := fmt.Sprint("c", i); got[name] != want[name] {
			t.Errorf("%s gives %q, and %q in Flux", text, got[name], want[name])
		}
		if !isAccepted(i) && refused < 15 {
			refused++
			write(func(other int) bool { return other == i })
			if ran := r.topopatch("validate -f classes pointer"); ran.code != 2 {
				t.Errorf("%s gives the exit code %d, and Flux refuses it", text, ran.code)
			}
		}
	}
}

type annotated struct {
	Kind     string
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
}
