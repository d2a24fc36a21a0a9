package harness

import (
	"errors"
	"fmt"

	"topopatch/tests/conformance/internal/object"
)

// CurrentCondition returns a condition, unless it describes an earlier generation of the object.
func CurrentCondition(o object.Object, conditionType string) (object.Object, error) {
	condition := o.At("status.conditions[" + conditionType + "]")
	if condition == nil {
		return nil, fmt.Errorf("no %s condition", conditionType)
	}
	if seen, current := condition.Int("observedGeneration"), o.Int("metadata.generation"); seen != current {
		return nil, fmt.Errorf("generation is %d, but at generation %d %s", current, seen, describe(condition))
	}
	return condition, nil
}

// isTrue returns a check that a condition is current and true.
func isTrue(conditionType string) func(object.Object) error {
	return func(o object.Object) error {
		condition, err := CurrentCondition(o, conditionType)
		if err == nil && condition.Text("status") != "True" {
			return errors.New(describe(condition))
		}
		return err
	}
}

// classIsReady checks that a ClusterClass has its variables. The controller writes them after the
// condition, together with observedGeneration.
func classIsReady(class object.Object) error {
	if err := isTrue("VariablesReady")(class); err != nil {
		return err
	}
	if class.Int("status.observedGeneration") != class.Int("metadata.generation") {
		return errors.New("the status is not written yet")
	}
	return nil
}

func describe(condition object.Object) string {
	return fmt.Sprintf("%s is %s (%s): %s",
		condition.Text("type"), condition.Text("status"), condition.Text("reason"), condition.Text("message"))
}

// HasCondition waits until a condition of a Cluster has a reason.
func (n *Namespace) HasCondition(cluster object.Object, conditionType, reason string) {
	n.t.Helper()
	n.WaitFor(asV1beta2(cluster), func(live object.Object) error {
		if condition := live.At("status.conditions[" + conditionType + "]"); condition.Text("reason") != reason {
			return fmt.Errorf("want %s for %s, got %v", reason, conditionType, condition)
		}
		return nil
	})
}

// Has returns a check that there is a value at a path.
func Has(path string) func(object.Object) error {
	return func(o object.Object) error {
		if _, found := o.Get(path); !found {
			return fmt.Errorf("%s has no %s", o.ID(), path)
		}
		return nil
	}
}
