// Package server holds the real program to what docs/reference/server.md and docs/reference/grpc.md say of it. Every
// server and client is the test's own, on loopback.
package server

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// patience bounds each wait. Only a failing test waits that long.
const patience = 3 * time.Minute

// serverCA signs every replica's certificate.
var serverCA = newCA()

// replica is one `topopatch serve`.
type replica struct {
	*process.Process
	address, ops string
	tls          volume

	t     *testing.T
	cmd   *exec.Cmd
	group *process.Group
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, flags ...string) *replica {
	t.Helper()
	return launch(t, harness.Topopatch(append([]string{"serve"}, flags...)...))
}

// launch runs cmd with a certificate and two free ports, all given through the environment.
func launch(t *testing.T, cmd *exec.Cmd) *replica {
	t.Helper()
	r := &replica{t: t, cmd: cmd, group: &process.Group{Dir: t.TempDir()}}
	r.tls = newVolume(t, serverCA.issue(x509.ExtKeyUsageServerAuth, day).secret())
	cmd.Env = append(cmd.Env, "TOPOPATCH_LISTEN=127.0.0.1:0", "TOPOPATCH_OPS_LISTEN=127.0.0.1:0", "TOPOPATCH_LOG_FORMAT=json",
		"TOPOPATCH_TLS_CERT_FILE="+r.tls.path("tls.crt"), "TOPOPATCH_TLS_KEY_FILE="+r.tls.path("tls.key"))
	var err error
	r.Process, err = r.group.Start("topopatch", cmd)
	check(t, err)
	t.Cleanup(func() {
		r.Stop()
		if t.Failed() {
			t.Log(r.Tail(8, ""))
		}
	})
	r.address = r.logged("listening").Text("address")
	r.ops = r.logged("serving probes and metrics").Text("address")
	return r
}

func (r *replica) eventually(condition func() error) {
	r.t.Helper()
	check(r.t, r.group.Wait(patience, func(context.Context) error { return condition() }))
}

// logged waits for a line whose message starts with text, and returns the last.
func (r *replica) logged(text string) (line object.Object) {
	r.t.Helper()
	r.eventually(func() error {
		if json.Unmarshal([]byte(r.Tail(1, `"message":"`+text)), &line) != nil {
			return fmt.Errorf("%q is not in the log", text)
		}
		return nil
	})
	return line
}

// probe returns the status and the body of a path of the ops port, or 0 if nothing answers.
func (r *replica) probe(path string) (int, string) {
	response, err := (&http.Client{Transport: &http.Transport{}, Timeout: patience}).Get("http://" + r.ops + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // Callers check what they need of it.
	return response.StatusCode, string(body)
}

// metric returns the sum of the series of topopatch_<name> whose labels hold each of the texts.
func (r *replica) metric(name string, labels ...string) (sum float64) {
	_, text := r.probe("/metrics")
	for line := range strings.Lines(text) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		family, _, _ := strings.Cut(series, "{")
		matches := family == "topopatch_"+name
		for _, label := range labels {
			matches = matches && strings.Contains(series, label)
		}
		if matches {
			sum += must(strconv.ParseFloat(value, 64))
		}
	}
	return sum
}

// reaches waits until a metric is at least some value.
func (r *replica) reaches(least float64, name string, labels ...string) {
	r.t.Helper()
	r.eventually(func() error {
		if got := r.metric(name, labels...); got < least {
			return fmt.Errorf("%s%s is %v, want at least %v", name, labels, got, least)
		}
		return nil
	})
}

// exits waits for the process to end, which it must do with 0.
func (r *replica) exits() {
	r.t.Helper()
	select {
	case <-r.Exited():
		if !r.cmd.ProcessState.Success() {
			r.t.Fatal(r.cmd.ProcessState)
		}
	case <-time.After(patience):
		check(r.t, errors.New("topopatch is still running"))
	}
}
