package main

import (
	"encoding/json"
	"os"
	"testing"
)

// With no time to fill, each load is as short as it can be. This keeps the workload valid.
func TestTopopatchAcceptsTheWorkload(t *testing.T) {
	dir := t.TempDir()
	w, err := readWorkload(dir)
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{topopatch: os.Getenv("TOPOPATCH_BIN"), dir: dir, workload: w}
	if _, err := b.serveAlone(withPools(w.ownRequest(), 3)); err != nil {
		t.Error(err)
	}
	if _, _, err := b.renderAndDiff(2); err != nil {
		t.Error(err)
	}
	if _, _, err := b.withoutOverrides().renderAndDiff(2); err != nil {
		t.Error(err)
	}
	if _, _, err := b.pinned(2); err != nil {
		t.Error(err)
	}
	if _, _, err := b.pullRequest(2, 1); err != nil {
		t.Error(err)
	}
}

func TestOnlyAFreshSuccessCounts(t *testing.T) {
	// The patches are "a1" and "a2" in base64.
	for text, counts := range map[string]bool{
		`{"status": "Success", "items": [{"uid": "a1-0", "patch": "YTE="}]}`: true,
		`{"status": "Failure", "items": [{"uid": "a1-0", "patch": "YTE="}]}`: false,
		`{"status": "Success", "items": [{"uid": "a2-0", "patch": "YTE="}]}`: false,
		`{"status": "Success", "items": [{"uid": "a1-0", "patch": "YTI="}]}`: false,
		`{"status": "Success"}`: false,
	} {
		var a answer
		if err := json.Unmarshal([]byte(text), &a); err != nil {
			t.Fatal(err)
		}
		if err := a.check(generatePatches, "a1"); (err == nil) != counts {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAnAnswerThatIsNotDecodedMustBeASuccessForItsCall(t *testing.T) {
	for text, counts := range map[string]bool{
		`{"status":"Success","items":[{"uid":"a1-0"}]}`: true,
		`{"status":"Failure","items":[{"uid":"a1-0"}]}`: false,
		`{"status":"Success","items":[{"uid":"a2-0"}]}`: false,
	} {
		if got := (call{hook: generatePatches}).looksRight([]byte(text), "a1"); got != counts {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
