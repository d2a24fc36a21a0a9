package prism

import (
	"testing"

	"topopatch/tests/conformance/internal/object"
)

func TestFiltersAreEvaluated(t *testing.T) {
	task := Task("kImageDelete", "QUEUED", "a1")
	for _, c := range []struct {
		entity     object.Object
		filter     string
		ignoreCase bool
		want       bool
	}{
		{Image("Bob's", 1), "name eq 'Bob''s'", false, true},
		{Image("ubuntu", 1), "name eq 'Ubuntu'", false, false},
		{Image("ubuntu", 1), "name eq 'Ubuntu'", true, true},
		{Category("a", "b"), "key eq 'a' and value eq 'c'", false, false},
		{Category("a", "b"), "key eq 'x' and value eq 'y' or key eq 'a'", false, true},
		{Category("a", "b"), "key eq 'x' and (value eq 'y' or key eq 'a')", false, false},
		{PhysicalGPU("L4", 7, false), "physicalGpuConfig/deviceId eq 7", false, true},
		{PhysicalGPU("L4", 7, false), "physicalGpuConfig/deviceId eq 8", false, false},
		{task, "entitiesAffected/any(a:a/extId eq 'a1') and status eq Prism.Config.TaskStatus'QUEUED'", false, true},
		{task, "entitiesAffected/any(a:a/extId eq 'a2')", false, false},
		{task, "status eq Prism.Config.TaskStatus'RUNNING'", false, false},
	} {
		matches, err := parseFilter(c.filter, c.ignoreCase)
		if err != nil {
			t.Errorf("%s: %v", c.filter, err)
		} else if got := matches(c.entity); got != c.want {
			t.Errorf("%s: got %v for %v", c.filter, got, c.entity)
		}
	}
}

func TestMalformedFiltersAreRefused(t *testing.T) {
	for _, filter := range []string{"name eq 'Bob's'", "name eq", "name ne 'a'", "(name eq 'a'", "name eq 'a' and", "name eq a"} {
		if _, err := parseFilter(filter, false); err == nil {
			t.Errorf("%s was accepted", filter)
		}
	}
}
