package object

import (
	"fmt"
	"slices"
)

// EmptyPaths returns, sorted, the path of every null, "", [] and {} at or below a path. A path
// that leads nowhere counts as null.
func (o Object) EmptyPaths(path string) []string {
	value, _ := o.Get(path)
	return slices.Sorted(slices.Values(emptyPaths(path, value)))
}

func emptyPaths(path string, value any) []string {
	var paths []string
	empty := value == nil || value == ""
	switch value := value.(type) {
	case map[string]any:
		empty = len(value) == 0
		for key, field := range value {
			paths = append(paths, emptyPaths(path+"."+key, field)...)
		}
	case []any:
		empty = len(value) == 0
		for i, item := range value {
			paths = append(paths, emptyPaths(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	}
	if empty {
		return []string{path}
	}
	return paths
}
