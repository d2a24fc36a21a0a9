package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

const (
	hooks     = "/hooks.runtime.cluster.x-k8s.io/v1alpha1/"
	discovery = hooks + "discovery"
	patches   = hooks + "generatepatches/nutanix-patches-v2"
	validate  = hooks + "validatetopology/nutanix-validate-v2"
	webhook   = "/validate-cluster"

	class   = "clusterclass/nutanix/clusterclass.yaml"
	example = "examples/nutanix/hardened.yaml"
)

var protocols = []string{"http/1.1", "h2"}

// caller calls hooks with the transport that Cluster API makes, held to one protocol.
type caller struct {
	*http.Client
	address, protocol string
}

type answer struct {
	code int
	body string
	*http.Response
}

func newCaller(address, protocol string, config *tls.Config) *caller {
	config.NextProtos = []string{protocol}
	transport := utilnet.SetTransportDefaults(&http.Transport{TLSClientConfig: config})
	transport.Proxy = nil
	return &caller{&http.Client{Transport: transport, Timeout: patience}, address, protocol}
}

// caller has no client certificate.
func (r *replica) caller(protocol string) *caller {
	return newCaller(r.address, protocol, serverCA.trust(nil))
}

// send declares a length, unless that is -1.
func (c *caller) send(path string, body io.Reader, length int) (answer, error) {
	request := must(http.NewRequest(http.MethodPost, "https://"+c.address+path+"?timeout=10s", body))
	request.ContentLength = int64(length)
	response, err := c.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	if (response.ProtoMajor == 2) != (c.protocol == "h2") {
		return answer{}, fmt.Errorf("spoke %s, want %s", response.Proto, c.protocol)
	}
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text), response}, err
}

func (c *caller) post(path, body string) (answer, error) {
	return c.send(path, bytes.NewBufferString(body), len(body))
}

// expect fails the test unless the answer has a status and holds a text.
func expect(t *testing.T, code int, text string) func(answer, error) answer {
	return func(got answer, err error) answer {
		t.Helper()
		if err != nil || got.code != code || !strings.Contains(got.body, text) {
			t.Errorf("got %d %.300q (%v), want %d with %q", got.code, got.body, err, code, text)
		}
		return got
	}
}

const success = `"status":"Success"`

// load makes one call after another with each caller until the test ends, and none may fail.
type load struct {
	t     *testing.T
	calls []atomic.Int64
	stop  func()
}

func startLoad(t *testing.T, body string, pause time.Duration, callers ...*caller) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &load{t, make([]atomic.Int64, len(callers)), func() { cancel(); running.Wait() }}
	for i, c := range callers {
		running.Go(func() {
			for ; ctx.Err() == nil && !t.Failed(); time.Sleep(pause) {
				expect(t, 200, success)(c.post(patches, body))
				l.calls[i].Add(1)
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

// goesOn waits until each caller has made two more calls, so one from start to end.
func (l *load) goesOn() {
	l.t.Helper()
	for i := range l.calls {
		for want := l.calls[i].Load() + 2; l.calls[i].Load() < want; time.Sleep(10 * time.Millisecond) {
			if l.t.Failed() {
				l.t.FailNow()
			}
		}
	}
}

// cluster returns the example as JSON, with its first pool many times in place of its own.
func cluster(t *testing.T, pools int, edit ...func(object.Object)) string {
	const path = "spec.topology.workers.machineDeployments"
	c := harness.One(t, harness.Load(t, example, nil), "Cluster")
	var many []any
	for i := range pools {
		pool := c.Items(path)[0].Clone()
		pool["name"] = fmt.Sprint("pool-", i)
		many = append(many, map[string]any(pool))
	}
	c.Set(path, many)
	for _, change := range edit {
		change(c)
	}
	return string(must(json.Marshal(c)))
}

// request returns the GeneratePatches request for such a Cluster, as `topopatch render` makes it.
func (r *replica) request(pools int) string {
	recorded := make(chan string, 1)
	recorder := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := string(must(io.ReadAll(request.Body)))
		if request.URL.Path == patches {
			recorded <- body
			return
		}
		fmt.Fprint(w, must(r.caller("h2").post(request.URL.Path, body)).body)
	}))
	recorder.TLS = serverCA.trust(serverCA.issue(x509.ExtKeyUsageServerAuth, day))
	recorder.StartTLS()
	defer recorder.Close()
	ca := newVolume(r.t, map[string][]byte{"ca": serverCA.pem()})
	render := harness.Topopatch("render", "-f", class, "-", "--extension", "topopatch="+recorder.URL, "--extension-ca", ca.path("ca"))
	render.Stdin = strings.NewReader(cluster(r.t, pools))
	output, _ := render.CombinedOutput() // It fails for want of an answer.
	if len(recorded) == 0 {
		r.t.Fatalf("render made no request: %s", output)
	}
	return <-recorded
}
