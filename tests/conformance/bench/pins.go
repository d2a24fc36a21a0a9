package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/object"
)

const pinsAnnotation = "topopatch.io/pins"

// pins measures what a reconcile costs while a pin holds a class edit back in every pool.
func (b *bench) pins() error {
	table("CPU per reconcile", "Without a pin", "With every pool pinned", "Size of the annotation")
	for _, pools := range poolCounts {
		cpu, size, err := b.pinned(pools)
		if err != nil {
			return err
		}
		row(fmt.Sprint(pools, " pools"), cpu[0], cpu[1], fmt.Sprint(size, " bytes"))
	}
	return nil
}

// pinned returns the CPU time without the pins and with them, and the length of their annotation.
func (b *bench) pinned(pools int) (cpu [2]span, size int, err error) {
	edited, err := b.withCommand()
	if err != nil {
		return cpu, 0, err
	}
	edited.cluster = b.clusterOf(0, pools)
	pins, err := b.pin(edited)
	if err != nil {
		return cpu, 0, err
	}
	p, err := b.newPlane()
	if err != nil {
		return cpu, 0, err
	}
	defer p.Stop()
	s, err := p.startTopopatch(b.topopatch)
	if err != nil {
		return cpu, 0, err
	}

	var rounds [2][]call
	for i, annotations := range []fields{{}, {pinsAnnotation: pins}} {
		request := edited.ownRequest()
		request["settings"] = fields{"pins": "true"}
		request.Set("variables[builtin].value.cluster.metadata.annotations", annotations)
		mark(request.At("variables[clusterConfig]"), marker)
		for n, item := range request.Items("items") {
			item["uid"] = fmt.Sprintf("%s-0000-4000-8000-%012d", marker, n)
		}
		var patched object.Object
		if patched, rounds[i], err = s.reconcile(request, ourPatches); err != nil {
			return cpu, 0, err
		}
		if isHeld := !strings.Contains(string(encode(patched)), addedCommand); isHeld != (len(annotations) > 0) {
			return cpu, 0, errors.New("the pins do not decide whether the pools get the new command")
		}
	}
	for range turns {
		for i, round := range rounds {
			spent, err := s.load(steady, b.duration/turns, round...)
			if err != nil {
				return cpu, 0, err
			}
			cpu[i] += spent.cpu / turns
		}
	}
	return cpu, len(pins), nil
}

// pin returns the annotation that keeps the Cluster of edited as it is under the unedited class.
func (b *bench) pin(edited workload) (string, error) {
	file := filepath.Join(b.dir, "pinned-cluster.yaml")
	if err := writeManifest(file, edited.cluster); err != nil {
		return "", err
	}
	printed, err := exec.Command(b.topopatch, "pin", "--output=yaml", "-f", file, "--from", b.classFile, "--to", edited.classFile).Output()
	if err != nil {
		return "", fmt.Errorf("topopatch pin: %w", err)
	}
	var cluster map[string]any
	err = yaml.Unmarshal(printed, &cluster)
	return object.Object(cluster).Text("metadata.annotations[" + pinsAnnotation + "]"), err
}
