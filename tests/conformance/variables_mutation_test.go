package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"topopatch/tests/conformance/internal/object"
)

// strangeValues lie at the edges of the types, formats and limits in use.
var strangeValues = []string{
	`""`, `"x"`, `"Not a name!"`, `"*"`, `"a*b"`, `"50%"`, `"7"`, `"20s"`, `"1Gi"`, `"v1.34"`, `"10.0.0.1"`,
	`"10.0.0.0/33"`, `"https://a.example"`, `"{{ .x"`, `"/spec/a/1"`, `"Ready"`, `"builtin"`, `"object"`,
	`"node.kubernetes.io/x"`, `"` + strings.Repeat("a", 64) + `"`, `"` + strings.Repeat("a", 300) + `"`,
	`0`, `-1`, `10`, `1.5`, `70000`, `3000000000`, `true`, `false`, `{}`, `[]`, `["x"]`, `{"x": "y"}`,
}

// mutant is an object with one edit, which the description tells.
type mutant struct {
	object.Object
	description string
}

// slot is a place in a JSON document. Its set function removes the value if given nil.
type slot struct {
	path  string
	value any
	set   func(any)
}

func slots(path string, value any, set func(any)) []slot {
	found := []slot{{path, value, set}}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, slots(path+"."+key, value[key], func(v any) {
				if value[key] = v; v == nil {
					delete(value, key)
				}
			})...)
		}
	case []any:
		for i := range value {
			found = append(found, slots(fmt.Sprintf("%s[%d]", path, i), value[i], func(v any) {
				if value[i] = v; v == nil {
					set(slices.Delete(value, i, i+1))
				}
			})...)
		}
	}
	return found
}

// mutants returns copies of an object, each under its own name and with one seeded edit somewhere in
// the spec whose path holds within.
func mutants(original object.Object, within string, count int) []mutant {
	random := rand.New(rand.NewPCG(1, uint64(count)))
	var all []mutant
	for i := range count {
		o := original.Clone()
		o.Set("metadata.name", fmt.Sprint("mutant-", i))
		places := slices.DeleteFunc(slots("spec", o["spec"], nil)[1:], func(s slot) bool { return !strings.Contains(s.path, within) })
		place := places[random.IntN(len(places))]
		value := edit(random, place.value, places)
		place.set(value)
		encoded, _ := json.Marshal(value)
		all = append(all, mutant{o, fmt.Sprintf("%s = %.200s", place.path, encoded)})
	}
	return all
}

// edit returns what takes the place of old.
func edit(random *rand.Rand, old any, places []slot) any {
	parse := func(text []byte) any {
		holder := object.Object{}
		holder.Set("value", json.RawMessage(text))
		return holder["value"]
	}
	switch random.IntN(5) {
	case 0:
		return nil
	case 1:
		switch old := old.(type) {
		case map[string]any:
			old["unknown"] = "x"
			return old
		case []any:
			return append(old, old[:min(1, len(old))]...)
		}
	}
	// Mostly keep the type, or nearly every mutant would fail for the same reason.
	for {
		text := []byte(strangeValues[random.IntN(len(strangeValues))])
		if random.IntN(3) == 0 {
			text, _ = json.Marshal(places[random.IntN(len(places))].value)
		}
		if value := parse(text); fmt.Sprintf("%T", value) == fmt.Sprintf("%T", old) || random.IntN(12) == 0 {
			return value
		}
	}
}
