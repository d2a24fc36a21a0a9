package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// carrier is a class and a Cluster whose last line opens a field that `render` copies unchanged.
func carrier(t *testing.T, yaml string) string {
	t.Helper()
	const indent = "\n        "
	head := string(harness.ReadFile(t, "tests/conformance/testdata/carrier.yaml"))
	return strings.TrimRight(head, "\n") + indent + strings.ReplaceAll(yaml, "\n", indent) + "\n"
}

// carried returns that field as Go reads it from a stream, whether ours or the one we were given.
func carried(stream []byte, kind, path string) (any, error) {
	objects, err := object.ParseLeniently(stream)
	if err != nil {
		return nil, err
	}
	value, _ := objects.OfKind(kind)[0].Get(path)
	return value, nil
}

func carriedIn(stream string) (any, error) {
	return carried([]byte(stream), "CarrierClusterTemplate", "spec.template.spec.carried")
}

// carriedOut renders a stream. Only input that cannot be read is an error.
func carriedOut(t *testing.T, stream string, env []string, args ...string) (any, error) {
	t.Helper()
	cmd := harness.Topopatch(append([]string{"render", "-f", "-"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(stream), &stderr, env
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() == 2 {
		return nil, fmt.Errorf("%s", &stderr)
	} else if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	value, err := carried(stdout, "CarrierCluster", "spec.carried")
	if err != nil {
		t.Fatalf("Go cannot read what render printed: %v", err)
	}
	return value, nil
}

func expectSameReading(t *testing.T, input string, want any, wantErr error, got any, gotErr error) {
	t.Helper()
	if (wantErr == nil) != (gotErr == nil) {
		t.Errorf("%.200q: Go says %v, topopatch says %v", input, wantErr, gotErr)
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%.200q (-Go +topopatch):\n%s", input, diff)
	}
}

func expectKubectlReading(t *testing.T, yaml string) {
	t.Helper()
	stream := carrier(t, yaml)
	want, wantErr := carriedIn(stream)
	got, gotErr := carriedOut(t, stream, nil)
	expectSameReading(t, yaml, want, wantErr, got, gotErr)
}

// shuffled returns count strings, each of up to six of pieces.
func shuffled(seed uint64, count int, pieces ...string) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	texts := make([]string, count)
	for i := range texts {
		for range 1 + random.IntN(6) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return texts
}

var scalarPieces = strings.Fields(`0 0 1 7 8 9 0x 0o 0b 0X _ . - + e E F a :1 inf .nan y Y n yes YES yEs No on ON
	oN off true True tRUE null Null nULL ~ = 2001-01-01 9223372036854775807 1e999`)

func TestYAMLUnquotedScalarsHaveKubectlsTypes(t *testing.T) {
	t.Parallel()
	var lines []string
	for i, scalar := range shuffled(1, 4000, scalarPieces...) {
		line := fmt.Sprintf("k%d: %s", i, scalar)
		if _, err := object.ParseLeniently([]byte(line)); err == nil {
			lines = append(lines, line)
		}
	}
	expectKubectlReading(t, strings.Join(lines, "\n"))
}

func TestYAMLStructuresMeanWhatTheyMeanToKubectl(t *testing.T) {
	t.Parallel()
	for _, yaml := range []string{
		"{on: 1, 'off': 2, 010: 3, 1.50: 4, 2001-01-01: 5}",
		"a: 1\na: 2",
		"a: &a {x: 1, z: 1}\nb: {x: 2, <<: *a, z: 2}\nc: {<<: [{x: 3}, *a]}\nd: {'<<': *a}",
		"a: &x 1\nb: &x 0600\nc: *x",
		"a: |-\n  yes\nb: >-\n  0600\nc: |+\n  x\n\nd: >\n  x\n  y\n\n   z\ne: |2\n    x\nf:\n  no",
		"- x\n  y\n- 'x\n\n  ''y'''\n- \"\\x41\\u00e9\\t\\N\\_\\\n  z\"",
		"[!!str 0600, !!int '7', !!float 1, !!bool 'yes', !!null '', !!binary aGk=, !custom 1, ! 1]",
		"a: [\n1,\n2,\n]\nb: {c, d: }",
		"? a\n: b\nc:\td",
		"a: .inf", "a: b: c", "a: *missing", "<<: 1", "[a]: 1", "~: 1", "a: 'open", "a: \"\\q\"",
		"a: 1\n b: 2", "a: @b", "a: {{ b }}", "a: [${B}]", "a: \x01", "a: !!int x",
	} {
		expectKubectlReading(t, yaml)
	}
}

func TestYAMLThatWePrintReadsBackTheSame(t *testing.T) {
	t.Parallel()
	pieces := append([]string{
		" ", " ", "\n", "\n", "\n", "\t", "\r", ": ", " #", "- ", "? ", "---", "...", "<<", "'", `"`, `\`,
		"{", "]", ",", "&", "*", "!", "|", ">", "%", "@", "é", "\u0085", "\u00a0", "\u2028", "\ufeff", "\x1b",
		strings.Repeat("long ", 40),
	}, scalarPieces[:20]...)
	var want []any
	for _, text := range append(shuffled(2, 3000, pieces...), shuffled(3, 1000, scalarPieces...)...) {
		want = append(want, text, map[string]any{text: []any{text}, "value": text})
	}
	encoded, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	// JSON may hold these as they are, and YAML only as escapes.
	flow := strings.NewReplacer("\u0085", `\u0085`, "\ufeff", `\ufeff`).Replace(string(encoded))
	got, err := carriedOut(t, carrier(t, flow), nil)
	expectSameReading(t, "awkward strings", want, nil, got, err)
}
