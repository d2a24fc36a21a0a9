package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"topopatch/tests/conformance/internal/object"
)

const (
	generatePatches  = "generatepatches"
	validateTopology = "validatetopology"

	// One answer in so many is decoded. Decoding costs more than topopatch spends on a call, and the
	// caller shares the machine. It is odd, so that each call of a round has its turn.
	decodedShare = 25
)

// call is a request to one handler. Its body holds the marker.
type call struct {
	hook, handler string
	body          []byte
}

type answer struct {
	Status, Message string
	Items           []struct {
		UID   string
		Patch []byte
	}
}

var callsMade atomic.Uint32

// post makes the call with number in place of the marker, and leaves the answer in into.
func (s *server) post(c call, number string, into *bytes.Buffer) (time.Duration, error) {
	body := bytes.ReplaceAll(c.body, []byte(marker), []byte(number))
	start := time.Now()
	response, err := s.client.Post(strings.Join([]string{s.url, hooksVersion, c.hook, c.handler}, "/"), "", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	into.Reset()
	if _, err = into.ReadFrom(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return 0, errors.Join(err, fmt.Errorf("%s answered %s: %.200s", c.handler, response.Status, into))
	}
	return time.Since(start), nil
}

// decode reads and checks the answer to the call with that number.
func (c call) decode(body []byte, number string) (a answer, err error) {
	if err = json.Unmarshal(body, &a); err == nil {
		err = a.check(c.hook, number)
	}
	if err != nil {
		return a, fmt.Errorf("%s: %w", c.handler, err)
	}
	return a, nil
}

// looksRight says whether body is a success for the call with that number, without decoding it.
func (c call) looksRight(body []byte, number string) bool {
	return bytes.Contains(body, []byte(`"status":"Success"`)) &&
		(c.hook != generatePatches || bytes.Contains(body, []byte(`"uid":"`+number)))
}

// check demands a success, with patches that can only have been made for the call with that number.
func (a answer) check(hook, number string) error {
	if a.Status != "Success" {
		return fmt.Errorf("the status is %q: %s", a.Status, a.Message)
	}
	isFresh := hook != generatePatches
	for _, item := range a.Items {
		if !strings.HasPrefix(item.UID, number) {
			return fmt.Errorf("the uid %s is not of call %s", item.UID, number)
		}
		isFresh = isFresh || bytes.Contains(item.Patch, []byte(number))
	}
	if !isFresh {
		return fmt.Errorf("no patch holds the variables of call %s", number)
	}
	return nil
}

// patch returns request with the patches of handler applied, and the call that gave them.
func (s *server) patch(request object.Object, handler, onlyVariable string) (object.Object, call, error) {
	sent := request
	if onlyVariable != "" {
		sent = withVariable(request, onlyVariable)
	}
	c := call{generatePatches, handler, encode(sent)}
	var body bytes.Buffer
	if _, err := s.post(c, marker, &body); err != nil {
		return nil, c, err
	}
	a, err := c.decode(body.Bytes(), marker)
	if err != nil {
		return nil, c, err
	}
	request = request.Clone()
	items := map[string]object.Object{}
	for _, item := range request.Items("items") {
		items[item.Text("uid")] = item
	}
	for _, answered := range a.Items {
		item, found := items[answered.UID]
		patch, err := jsonpatch.DecodePatch(answered.Patch)
		if !found || err != nil {
			return nil, c, fmt.Errorf("%s has no usable patch for %s (%v)", handler, answered.UID, err)
		}
		patched, err := patch.Apply(encode(item.At("object")))
		if err != nil {
			return nil, c, fmt.Errorf("applying a patch of %s: %w", handler, err)
		}
		item.Set("object", json.RawMessage(patched))
	}
	return request, c, nil
}

// cost is what a load took.
type cost struct {
	// cpu is the server's time for one round of calls, in user space and in the kernel.
	cpu span
	// p99 is the time that 99 in 100 single calls were answered in.
	p99 span
}

// load has each of inFlight callers make round after round of calls, twice at least.
func (s *server) load(inFlight int, duration time.Duration, round ...call) (cost, error) {
	before, err := s.cpu()
	if err != nil {
		return cost{}, err
	}
	deadline := time.Now().Add(duration)
	times, errs := make([][]time.Duration, inFlight), make([]error, inFlight)
	var callers sync.WaitGroup
	for i := range inFlight {
		callers.Go(func() {
			var body bytes.Buffer
			for done := 0; done < 2 || time.Now().Before(deadline); done++ {
				for _, c := range round {
					count := callsMade.Add(1)
					number := fmt.Sprintf("a%07x", count)
					took, err := s.post(c, number, &body)
					if err == nil && (count%decodedShare == 1 || !c.looksRight(body.Bytes(), number)) {
						_, err = c.decode(body.Bytes(), number)
					}
					if errs[i] = err; err != nil {
						return
					}
					times[i] = append(times[i], took)
				}
			}
		})
	}
	callers.Wait()
	after, err := s.cpu()
	if err := cmp.Or(append(errs, err)...); err != nil {
		return cost{}, err
	}
	all := slices.Sorted(slices.Values(slices.Concat(times...)))
	return cost{cpu: (after - before) / span(len(all)/len(round)), p99: span(all[len(all)*99/100])}, nil
}
