package diff

import (
	"os"
	"sync"
	"testing"
)

func TestVerdictsAreWhatClusterAPIDoes(t *testing.T) {
	var (
		mu                sync.Mutex
		started, finished int
		verdicts          = map[string]int{}
	)
	// This runs after the stories.
	t.Cleanup(func() {
		t.Log("observed:", verdicts)
		for _, verdict := range []string{unchanged, updated, scaled, replaced, providerDecides, created, deleted, refused} {
			if finished == started && verdicts[verdict] == 0 {
				t.Errorf("no edit ended in %q", verdict)
			}
		}
	})
	for _, s := range stories {
		if !s.sample && os.Getenv("DIFF_ALL_STORIES") == "" {
			continue
		}
		started++
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			history := s.tell(t)
			mu.Lock()
			defer mu.Unlock()
			finished++
			for _, observed := range history {
				for _, o := range observed {
					verdicts[o.Verdict]++
				}
			}
		})
	}
}
