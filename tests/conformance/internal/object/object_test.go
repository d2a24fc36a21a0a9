package object

import (
	"slices"
	"testing"
)

func sample(t *testing.T) Object {
	t.Helper()
	list, err := Parse([]byte(`# only a comment
---
spec:
  labels: {example.com/a: b}
  files: [{path: /etc/a.yaml, size: 3}, {path: /etc/b.yaml, content: ""}]
  empty: {list: [], object: {}, "null": null}
  full: {zero: 0, "false": false}
`))
	if err != nil || len(list) != 1 {
		t.Fatalf("got %d documents and error %v, want one document", len(list), err)
	}
	return list[0]
}

func TestBracketsPickKeysAndListItems(t *testing.T) {
	o := sample(t)
	o.Set("spec.files[/etc/b.yaml].source.size", 4)
	for path, want := range map[string]any{
		"spec.labels[example.com/a]":          "b",
		"spec.files[/etc/a.yaml].size":        int64(3),
		"spec.files[/etc/b.yaml].source.size": int64(4),
		"spec.files[/etc/c.yaml].size":        nil,
	} {
		if got, found := o.Get(path); got != want || found != (want != nil) {
			t.Errorf("%s: got %#v (found: %t), want %#v", path, got, found, want)
		}
	}
}

func TestEmptyPathsSparesZeroAndFalse(t *testing.T) {
	want := []string{"spec.empty.list", "spec.empty.null", "spec.empty.object", "spec.files[1].content"}
	if got := sample(t).EmptyPaths("spec"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
