package capi

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// ModuleDir returns the folder that holds a Go module, downloading the module if need be.
func ModuleDir(module string) (string, error) {
	cmd := exec.Command("go", "mod", "download", "-json", module)
	if strings.Contains(module, "@") {
		// Inside our own module, go would add a line to go.sum that `go mod tidy` removes.
		cmd.Dir = os.TempDir()
	}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w\n%s", module, err, output)
	}
	var download struct{ Dir string }
	err = json.Unmarshal(output, &download)
	return download.Dir, err
}

// Download fetches every module that the Install functions read.
func Download() error {
	for _, p := range slices.Concat(providers, etcdadm, []provider{helmProvider}) {
		if _, err := ModuleDir(p.module); err != nil {
			return err
		}
	}
	return nil
}
