package conformance

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

func TestValidateAgreesOnKeywordsAndCEL(t *testing.T) {
	t.Parallel()
	samples := harness.Load(t, "tests/conformance/testdata/variables/samples.yaml", nil)[0]
	expectSameSamples(t, samples)
}

func TestValidateAgreesOnFormats(t *testing.T) {
	t.Parallel()
	samples := object.Object{}
	for format, valid := range map[string][]string{
		"bsonobjectid":   {"507f1f77bcf86cd799439011"},
		"byte":           {"YQ==", "YWI=", "YWJj"},
		"cidr":           {"10.0.0.0/8", "fd00::/64"},
		"creditcard":     {"4111 1111 1111 1111"},
		"date":           {"2028-02-29"},
		"date-time":      {"2030-01-31T23:59:59.5Z", "2030-01-01t00:00:00+01:00"},
		"duration":       {"1h0.5m", "3 days", "0"},
		"email":          {"a.b@example.com", "Ann <a@b>"},
		"hexcolor":       {"#ff8800", "f80"},
		"hostname":       {"node", "a-b.example.com"},
		"ipv4":           {"192.0.2.10", "::ffff:1.2.3.4"},
		"ipv6":           {"2001:db8::1", "::ffff:1.2.3.4"},
		"isbn":           {"0321751043", "978-0321751041"},
		"isbn10":         {"0-8044-2957-X"},
		"isbn13":         {"978-0321751041"},
		"k8s-long-name":  {"a-b.c"},
		"k8s-short-name": {"a-b"},
		"mac":            {"00:00:5e:00:53:01", "0000.5e00.5301", "00005e005301"},
		"rgbcolor":       {"rgb(255, 10,0)"},
		"ssn":            {"123-45-6789"},
		"uri":            {"https://u:p@a.example:8/b%20c?d#e", "/path", "urn:a", "http://[::1]:80"},
		"uuid":           {"00061f7f-44f7-19dc-3be1-7cc25586ee44"},
		"uuid3":          {"00061f7f-44f7-39dc-3be1-7cc25586ee44"},
		"uuid4":          {"00061f7f-44f7-49dc-abe1-7cc25586ee44"},
		"uuid5":          {"00061f7f-44f7-59dc-8be1-7cc25586ee44"},
	} {
		samples.Set(format, object.Object{"schema": object.Object{"type": "string", "format": format}, "values": typos(valid)})
	}
	expectSameSamples(t, samples)
}

// typos returns texts and seeded variants of them, each with one character added, dropped or changed.
func typos(texts []string) []string {
	random := rand.New(rand.NewPCG(1, 1))
	characters := []rune("009afgXZ-_.:/@%=+ é")
	all := append(slices.Clone(texts), "")
	for range 120 {
		text := []rune(texts[random.IntN(len(texts))])
		at := random.IntN(len(text))
		added := characters[random.IntN(len(characters)):][:min(1, random.IntN(4))]
		all = append(all, string(slices.Replace(text, at, at+random.IntN(2), added...)))
	}
	return all
}

var sampleField = regexp.MustCompile(`^.*?\.value\[\d+\]`)

// expectSameSamples gives each schema a variable that lists its values, so that one run of
// topopatch judges them all.
func expectSameSamples(t *testing.T, samples object.Object) {
	t.Helper()
	class, clusters := loadToy(t, "managed")
	var definitions, everyValue object.List
	for name := range samples {
		values := samples.At(name)["values"].([]any)
		definition := object.Object{"name": name, "required": false}
		definition.Set("schema.openAPIV3Schema", object.Object{"type": "array", "maxItems": len(values), "items": samples.At(name + ".schema")})
		definitions = append(definitions, definition)
		everyValue = append(everyValue, object.Object{"name": name, "value": values})
	}
	class[0].Set("spec.variables", definitions)
	ns := harness.NewNamespace(t)
	ns.Apply(class...)

	cluster := clusters[0]
	cluster.Set("spec.topology.variables", everyValue)
	ours := map[string]bool{}
	for _, f := range validate(t, append(class, cluster)) {
		if f.Code != "schema-violation" && f.Code != "unused-variable" {
			t.Errorf("unexpected finding %+v", f)
		}
		ours[sampleField.FindString(f.Field)] = true
	}
	for _, variable := range everyValue {
		name, values := variable.Text("name"), variable["value"].([]any)
		admit := func(values ...any) error {
			cluster.Set("spec.topology.variables", object.List{{"name": name, "value": values}})
			_, err := ns.DryRun(cluster)
			return err
		}
		named, refusals := fmt.Sprint(admit(values...)), 0
		for i, value := range values {
			field := fmt.Sprintf("value[%d]", i)
			refused := ours["spec.topology.variables."+name+"."+field]
			theirs := strings.Contains(strings.ReplaceAll(named, ".[", "["), field)
			// Some of Cluster API's messages lack the index.
			if theirs != refused || len(values) < 20 {
				theirs = admit(value) != nil
			}
			if theirs != refused {
				t.Errorf("%s: %#v is refused by Cluster API: %t, by topopatch: %t", name, value, theirs, refused)
			}
			if theirs {
				refusals++
			}
		}
		if refusals == 0 || refusals == len(values) {
			t.Errorf("%s: Cluster API refuses %d of %d values, so one verdict is not tested", name, refusals, len(values))
		}
	}
}
