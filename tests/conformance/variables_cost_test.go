package conformance

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// In these schemas, SIZE stands for a bound.
const (
	someNumbers = `type: array, maxItems: SIZE, items: {type: integer}`
	someNames   = `type: array, maxItems: SIZE, items: {type: string, maxLength: 63}`
	someText    = `type: string, maxLength: SIZE`
	someLabels  = `type: object, maxProperties: SIZE, additionalProperties: {type: string, maxLength: 200}`
	somePorts   = `type: array, maxItems: SIZE, items: {type: object, properties: {name: {type: string, maxLength: 15}, number: {type: integer}}}`
)

func withRules(schema string, rules ...string) string {
	var entries []string
	for _, rule := range rules {
		entries = append(entries, fmt.Sprintf("{rule: %q}", rule))
	}
	return fmt.Sprintf("{%s, x-kubernetes-validations: [%s]}", schema, strings.Join(entries, ", "))
}

// sharingABudget returns rules that cost the same. The API server refuses two with equal text.
func sharingABudget(rule string, count int) []string {
	var rules []string
	for i := range count {
		rules = append(rules, rule+strings.Repeat(" ", i))
	}
	return rules
}

// costVariable has schema as its field, since Cluster API takes no rule on a variable that is a list.
func costVariable(t *testing.T, schema string, size int) object.List {
	t.Helper()
	schema = strings.ReplaceAll(schema, "SIZE", fmt.Sprint(size))
	return harness.Parse(t, "{name: v, required: false, schema: {openAPIV3Schema: {type: object, properties: {it: "+schema+"}}}}")
}

// largestAdmitted finds the size, below limit, past which admit refuses for cost.
func largestAdmitted(t *testing.T, limit int, admit func(size int) error) int {
	t.Helper()
	refused := sort.Search(limit, func(size int) bool {
		err := admit(size)
		if err != nil && !strings.Contains(err.Error(), "cost") {
			t.Fatalf("at %d: %.600v", size, err)
		}
		return err != nil
	})
	if refused < 2 || refused == limit {
		t.Fatalf("Cluster API refuses from %d of %d, so one verdict is not tested", refused, limit)
	}
	return refused - 1
}

// expectSameLimit wants topopatch to take the largest size that Cluster API takes, and to refuse
// one that is larger by the given share.
func expectSameLimit(t *testing.T, largest int, share float64, code string, at func(size int) object.List) {
	t.Helper()
	past := largest + 1 + int(share*float64(largest))
	for size, want := range map[int][]string{largest: nil, past: {code}} {
		var got []string
		for _, f := range validate(t, at(size)) {
			if f.Code != "unused-variable" && f.Code != "schema-not-checked" {
				got = append(got, f.Code)
			}
		}
		if !slices.Equal(slices.Compact(got), want) {
			t.Errorf("Cluster API admits up to %d; at %d topopatch finds %v, want %v", largest, size, got, want)
		}
	}
}

func TestValidateAgreesOnTheEstimatedCostOfRules(t *testing.T) {
	t.Parallel()
	each := func(item string) string { return "{type: array, maxItems: SIZE, items: " + item + "}" }
	// The key is how far our estimate may fall short, as a share of the size.
	for share, schemas := range map[float64][]string{
		0: {
			withRules(someNumbers, "self.all(a, self.all(b, a <= b + 1))"),
			withRules(someNumbers, "self.all(a, self.exists_one(b, a == b))"),
			withRules(someNumbers, "self.exists(a, a * 2 in self)"),
			withRules(someNumbers, "self.all(i, a, self.exists(j, b, i < j ? a < b : self[i] > 0))"),
			withRules(someNumbers, "self.map(a, a + 1).filter(a, a > 2).size() < 9"),
			withRules(someNumbers, "self.all(a, a in [1, 2, 3] || a in {4: true})"),
			withRules(someNumbers, "self.all(a, a <= self.sum() && self.isSorted())"),
			withRules(someNumbers, "sets.contains(self, self + self)"),
			withRules(someNumbers, "sets.equivalent(self, self)"),
			withRules(someNumbers, "self.distinct().size() > 0"),
			withRules(someNumbers, "self.sort().size() > 0"),
			withRules(someNumbers, sharingABudget("self.all(a, a > 0)", 15)...),
			withRules(someNames, "self.all(a, a.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$'))"),
			withRules(someNames, "self.all(a, self.all(b, a == b || !a.contains(b)))"),
			withRules(someNames, "self.all(a, a.startsWith('kube-') || a + '.' < 'z')"),
			withRules(someNames, "self.all(a, a.lowerAscii().trim() == a && isIP(a))"),
			withRules(someNames, "self.all(a, a.split('.').all(part, size(part) > 0))"),
			withRules(someNames, "self.all(a, self.indexOf(a) >= 0)"),
			withRules(someNames, "self.join(', ').contains('a')"),
			withRules(someNames, "self.all(a, !format.dns1123Label().validate(a).hasValue())"),
			withRules(someText, "self.contains(self)"),
			withRules(someText, "self.find('[0-9]+[a-z]+') != ''"),
			withRules(someText, "self.replace('ab', 'c').size() > self.substring(1).size()"),
			withRules(someLabels, "self.all(k, k != '' && self[k].matches('^[a-z]*$'))"),
			withRules(someLabels, "self.all(k, v, k in self && v != 'none')"),
			withRules(somePorts, "self.all(a, self.exists_one(b, has(b.name) && a.name == b.name))"),
			each(withRules("type: string", "self.contains('a')")),
			each(withRules("type: string, enum: [tcp, a-much-longer-option]", "self.matches('^[a-z-]+$')")),
			each(withRules("type: string, format: byte, maxLength: 4000", "self == self")),
			each(withRules("x-kubernetes-int-or-string: true", "self != self")),
			each(each(withRules("type: integer", "self > 0"))),
			each(withRules("type: array, items: {type: boolean}", "self.all(a, a)")),
			"{type: array, items: " + withRules("type: object, required: [name], properties: {name: {"+someText+"}}", "self.name.contains('a')") + "}",
			"{type: object, additionalProperties: " + withRules(someNumbers, "self.all(a, a > 0)") + "}",
			`{` + someText + `, x-kubernetes-validations: [{rule: "true", messageExpression: "'not ' + self"}]}`,
		},
		0.5: {
			withRules(someNames, "self.all(a, cidr('10.0.0.0/8').containsIP(a))"),
			withRules(someNames, "self.all(a, isQuantity(a) && quantity(a).isLessThan(quantity('1Gi')))"),
			withRules(somePorts, "self.all(a, a.?number.orValue(80) > 0)"),
			withRules(somePorts, "self.filter(a, has(a.number)).all(a, a.number > 0)"),
		},
	} {
		for _, schema := range schemas {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				t.Log(schema)
				class, _ := loadToy(t, "managed")
				ns := harness.NewNamespace(t)
				at := func(size int) object.List {
					class[0].Set("spec.variables", costVariable(t, schema, size))
					return class
				}
				largest := largestAdmitted(t, 1<<25, func(size int) error {
					_, err := ns.DryRun(at(size)[0])
					return err
				})
				expectSameLimit(t, largest, share, "invalid-schema", at)
			})
		}
	}
}

func TestValidateAgreesOnWhatRulesCostAsTheyRun(t *testing.T) {
	t.Parallel()
	const most = 1024
	number := func(i int) any { return i }
	name := func(i int) any { return fmt.Sprintf("pool-%055d", i) }
	port := func(i int) any { return object.Object{"name": fmt.Sprint("p", i), "number": i} }
	for _, c := range []struct {
		schema string
		item   func(int) any
	}{
		{withRules(someNumbers, "self.all(a, self.all(b, a + b >= 0))"), number},
		{withRules(someNumbers, "self.all(i, a, self.exists(j, b, j == i))"), number},
		{withRules(someNumbers, "self.all(a, self.exists_one(b, b == self[a]))"), number},
		{withRules(someNumbers, "sets.contains(self, self + self)"), number},
		{withRules(someNumbers, sharingABudget("self.all(a, a in self)", 30)...), number},
		{withRules(someNames, "self.all(a, a.matches('^"+strings.Repeat("[a-z]?", 160)+"'))"), name},
		{withRules(somePorts, "self.all(a, self.exists_one(b, has(b.name) && a.number == b.number))"), port},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			t.Log(c.schema)
			class, clusters := loadToy(t, "managed")
			class[0].Set("spec.variables", costVariable(t, c.schema, most))
			ns := harness.NewNamespace(t)
			ns.Apply(class...)
			at := func(size int) object.List {
				value := []any{}
				for i := range size {
					value = append(value, c.item(i))
				}
				clusters[0].Set("spec.topology.variables", object.List{{"name": "v", "value": object.Object{"it": value}}})
				return append(object.List{clusters[0]}, class...)
			}
			largest := largestAdmitted(t, most, func(size int) error {
				_, err := ns.DryRun(at(size)[0])
				return err
			})
			expectSameLimit(t, largest, 0.02, "schema-violation", at)
		})
	}
}
