package conformance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestValidateAgreesOnMutatedVariablesOfEveryExample(t *testing.T) {
	t.Parallel()
	eachExample(t, func(t *testing.T, class, clusters object.List) {
		for _, cluster := range clusters {
			expectSameVerdicts(t, class, mutants(cluster, ".value", 80))
		}
	})
}

func TestValidateAgreesOnMutatedClustersAndClasses(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1beta2", "v1beta1"} {
		t.Run(version+" Cluster", func(t *testing.T) {
			t.Parallel()
			class, clusters := loadToy(t, version)
			// The webhook waits two seconds for a class that does not exist, and then admits the Cluster.
			all := slices.DeleteFunc(mutants(clusters[0], "", 400), func(m mutant) bool {
				return strings.HasPrefix(m.description, "spec.topology.class")
			})
			expectSameVerdicts(t, class, all)
		})
		t.Run(version+" ClusterClass", func(t *testing.T) {
			t.Parallel()
			class, _ := loadToy(t, version)
			expectSameVerdicts(t, class, mutants(class[0], "", 400))
		})
	}
}

// admissionCodes are the findings that stand for a refusal at `kubectl apply`.
var admissionCodes = []string{
	"invalid-field", "webhook-refusal", "missing-class", "invalid-schema", "invalid-name",
	"undefined-variable", "required-variable", "schema-violation", "unmatched-selector",
}

func expectSameVerdicts(t *testing.T, class object.List, all []mutant) {
	t.Helper()
	ns := harness.NewNamespace(t)
	ns.Apply(class...)
	objects := slices.Clone(class)
	for _, m := range all {
		objects = append(objects, m.Object)
	}
	ours := map[string]string{}
	for _, f := range validate(t, objects) {
		if slices.Contains(admissionCodes, f.Code) {
			ours[f.Object.Name] = f.Field + ": " + f.Message
		}
	}
	refused := 0
	for _, m := range all {
		_, err := ns.DryRun(m.Object)
		if err != nil {
			refused++
		}
		if (err != nil) != (ours[m.Name()] != "") {
			t.Errorf("%s\n  Cluster API: %.500v\n  topopatch: %s", m.description, err, ours[m.Name()])
		}
	}
	if refused < len(all)/10 || refused > len(all)*9/10 {
		t.Errorf("%d of %d mutants were refused, so one of the verdicts is hardly tested", refused, len(all))
	}
}

type finding struct {
	Code, Message, Field string
	Object               struct{ Name string }
}

// validate returns the findings of `topopatch validate`.
func validate(t *testing.T, objects object.List) []finding {
	t.Helper()
	output, exit := harness.Topopatch("validate", "--output", "json", "-f", harness.Manifest(t, objects)).Output()
	var report struct{ Findings []finding }
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatalf("%v, after %v", err, exit)
	}
	return report.Findings
}
