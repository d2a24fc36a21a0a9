// Command gotemplate records what Go's text/template and sprig do with each case.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// A testCase is one line of cases.jsonl. Go fills in Output or Fails.
type testCase struct {
	Template string `json:"template"`
	// Plain selects Template::plain and not Template::sprig.
	Plain bool `json:"plain,omitempty"`
	// Data replaces the content of data.json.
	Data json.RawMessage `json:"data,omitempty"`
	// Gap is part of the message with which topopatch refuses a case that Go renders.
	Gap    string  `json:"gap,omitempty"`
	Output *string `json:"output,omitempty"`
	// Fails is the stage that fails: "parse" or "render".
	Fails string `json:"fails,omitempty"`
}

var functions = sprig.HermeticTxtFuncMap()

func main() {
	update := flag.Bool("update", false, "rewrite the recorded results")
	flag.Parse()
	log.SetFlags(0)

	shared := must(os.ReadFile("data.json"))
	var cases bytes.Buffer
	encoder := json.NewEncoder(&cases)
	encoder.SetEscapeHTML(false)
	for line := range bytes.Lines(must(os.ReadFile("cases.jsonl"))) {
		var c testCase
		check(json.Unmarshal(line, &c))
		c.Output, c.Fails = run(c, shared)
		check(encoder.Encode(c))
	}
	names := slices.Sorted(maps.Keys(functions))

	record("cases.jsonl", cases.String(), *update)
	record("functions.txt", strings.Join(names, "\n")+"\n", *update)
	fmt.Printf("Go agrees with %d cases and %d function names\n", strings.Count(cases.String(), "\n"), len(names))
}

func run(c testCase, data []byte) (output *string, fails string) {
	if c.Data != nil {
		data = c.Data
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	t := template.New("tpl")
	if c.Plain {
		t.Option("missingkey=error")
		decoder.UseNumber()
	} else {
		t.Funcs(functions)
	}
	var dot any
	check(decoder.Decode(&dot))

	if _, err := t.Parse(c.Template); err != nil {
		return nil, "parse"
	}
	var out strings.Builder
	if err := t.Execute(&out, withInts(dot)); err != nil {
		return nil, "render"
	}
	return new(out.String()), ""
}

// withInts turns each json.Number into an int if it is one, and otherwise into a float64.
func withInts(value any) any {
	switch value := value.(type) {
	case json.Number:
		if number, err := value.Int64(); err == nil {
			return int(number)
		}
		return must(value.Float64())
	case []any:
		for i, item := range value {
			value[i] = withInts(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = withInts(item)
		}
	}
	return value
}

// record writes the file, or exits at the first line in which it differs from content.
func record(path, content string, update bool) {
	if update {
		check(os.WriteFile(path, []byte(content), 0o644))
		return
	}
	recorded := strings.Split(string(must(os.ReadFile(path))), "\n")
	for i, line := range strings.Split(content, "\n") {
		if i >= len(recorded) || recorded[i] != line {
			log.Fatalf("%s:%d: Go gives\n  %s\nTo accept it, run tests/gotemplate/run --update", path, i+1, line)
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
