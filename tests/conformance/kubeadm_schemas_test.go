package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const builtInSchemas = "src/simulator/kubeadm/schemas.json"

// uniqueNames is the one CEL rule that topopatch checks with code of its own.
const uniqueNames = "self.all(x, self.exists_one(y, x.name == y.name))"

// With UPDATE=1, this writes the file.
func TestTheBuiltInSchemasAreThoseOfClusterAPI(t *testing.T) {
	t.Parallel()
	module, err := capi.ModuleDir("sigs.k8s.io/cluster-api")
	if err != nil {
		t.Fatal(err)
	}
	// The first is KubeadmConfig's, whose spec the others repeat.
	files, err := filepath.Glob(filepath.Join(module, "*", "kubeadm", "config", "crd", "bases", "*.yaml"))
	if err != nil || len(files) != 4 {
		t.Fatalf("found the CRDs %q: %v", files, err)
	}
	var want bytes.Buffer
	for i, version := range []string{"v1beta1", "v1beta2"} {
		fmt.Fprintf(&want, "%s%q: {", []string{"{", "},\n"}[i], version)
		var config any
		for j, file := range files {
			crds, err := object.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			schema := crds[0].At("spec.versions[" + version + "].schema.openAPIV3Schema")
			delete(schema.At("properties"), "status")
			condense(schema, config)
			if j == 0 {
				config, _ = schema.Get("properties.spec")
			} else {
				want.WriteString(",")
			}
			line, err := json.Marshal(schema)
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(&want, "\n%q: %s", crds[0].Text("spec.names.kind"), line)
		}
	}
	want.WriteString("}}\n")
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(filepath.Join(harness.Root(), builtInSchemas), want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(harness.ReadFile(t, builtInSchemas), want.Bytes()) {
		t.Errorf("%s is out of date: run this test with UPDATE=1", builtInSchemas)
	}
}

// condense leaves of a schema what checks a value, and a word in place of each copy of config.
func condense(schema map[string]any, config any) {
	delete(schema, "description")
	if rules, _ := schema["x-kubernetes-validations"].([]any); len(rules) == 1 && rules[0].(map[string]any)["rule"] == uniqueNames {
		delete(schema, "x-kubernetes-validations")
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if child, isSchema := schema[key].(map[string]any); isSchema {
			condense(child, config)
		}
	}
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		if condense(property.(map[string]any), config); reflect.DeepEqual(property, config) {
			properties[name] = "KubeadmConfigSpec"
		}
	}
}
