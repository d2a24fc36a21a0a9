// Package preflight runs `topopatch preflight` and its webhook against a fake Prism Central.
package preflight

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/prism"
	"topopatch/tests/conformance/preflight/scenario"
)

// expect compares the errors and warnings, written as "error prism-image", with those of a result. Each
// may be found more than once. The command must exit with 0 only if there is no error.
func expect(t *testing.T, result scenario.Result, want ...string) {
	t.Helper()
	var got []string
	for _, finding := range slices.Concat(result.Of("error"), result.Of("warning")) {
		got = append(got, finding.Severity+" "+finding.Code)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(slices.Compact(got), want) || (result.Exit == 0) != (len(result.Of("error")) == 0) {
		t.Fatalf("got exit code %d and %v, want %q", result.Exit, result.Findings, want)
	}
}

func requestsTo(central *prism.Server, path string) []prism.Request {
	return slices.DeleteFunc(central.Requests(), func(r prism.Request) bool { return r.Path != path })
}

func TestASoundClusterPassesAndNothingIsWritten(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Inventory.Add(prism.Projects, prism.Project("blue"))
	s.Worker.Set("project", scenario.ByName("blue"))
	central := s.Start(t)
	expect(t, s.Preflight(t))

	for _, path := range []string{prism.Clusters, prism.Subnets, prism.Images, prism.Tasks, prism.Projects + "/list"} {
		if len(requestsTo(central, path)) == 0 {
			t.Errorf("%s was not read", path)
		}
	}
	for _, request := range central.Requests() {
		if request.Method != http.MethodGet && request.Path != prism.Projects+"/list" || request.Repeats > 0 {
			t.Errorf("%s is a write, or a repeat", request)
		}
	}
}

// No filter can stand in for an image lookup or for the list of projects.
func TestListsAreReadToTheirEnd(t *testing.T) {
	t.Parallel()
	// With 199 others, the list ends exactly at the end of a page.
	for others, pages := range map[int]int{199: 2, 200: 3} {
		t.Run(fmt.Sprint(others), func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			s.Inventory.Add(prism.Projects, prism.Project("blue"))
			s.Bury(prism.Projects, others, prism.Project)
			s.Bury(prism.Images, others, func(name string) object.Object { return prism.Image(name, 1) })
			s.Worker.Set("project", scenario.ByName("blue"))
			s.Worker.Delete("image")
			s.Worker.Set("imageLookup", object.Object{"baseOS": "ubuntu", "format": "{{.BaseOS}}-kube-v{{.K8sVersion}}"})
			central := s.Start(t)
			expect(t, s.Preflight(t))

			for _, path := range []string{prism.Images, prism.Projects + "/list"} {
				if got := requestsTo(central, path); len(got) != pages {
					t.Errorf("got %v, want %d pages", got, pages)
				}
			}
		})
	}
}

func TestAListWithoutDataIsEmpty(t *testing.T) {
	t.Parallel()
	for collection, code := range map[string]string{prism.Clusters: "prism-element", prism.Subnets: "prism-subnet", prism.Images: "prism-image"} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			delete(s.Inventory, collection)
			s.Start(t)
			expect(t, s.Preflight(t), "error "+code)
		})
	}
}

func TestAKeyLogsIn(t *testing.T) {
	t.Parallel()
	for name, credentials := range map[string]string{
		"api_key":    fmt.Sprintf(`[{"type": "api_key", "data": {"prismCentral": {"apiKey": %q}}}]`, prism.APIKey),
		"basic_auth": scenario.Credentials("x-NTNX-api-key", prism.APIKey),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := withMisspeltImage(t)
			s.Secret.Set("stringData.credentials", credentials)
			s.Start(t)
			expect(t, s.Preflight(t), "error prism-image")
		})
	}
}

// Repeated refusals lock the account, which the Nutanix provider shares.
func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.LogIn(prism.Username, prism.Password+"-mistyped")
	for i := range 5 {
		other := s.Cluster.Clone()
		other.Set("metadata.name", fmt.Sprint("other-", i))
		s.Objects = append(s.Objects, other)
	}
	central := s.Start(t)
	result := s.Preflight(t)

	if !slices.ContainsFunc(result.Of("error"), func(f scenario.Finding) bool { return f.Code == "prism-login" }) || result.Exit == 0 {
		t.Errorf("got exit code %d and %v", result.Exit, result.Findings)
	}
	if got := central.Requests(); len(got) != 1 {
		t.Errorf("got %v, want one request", got)
	}
}

// withMisspeltImage has a fault that the command finds only if it does read Prism Central.
func withMisspeltImage(t *testing.T) *scenario.Scenario {
	s := scenario.New(t)
	s.Worker.Set("image", scenario.ByName("ubnutu-kube-v1.34.3"))
	return s
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := withMisspeltImage(t)
	s.Fail = func(r prism.Request) int {
		if r.Repeats == 0 && (r.Path == prism.DomainManagers || r.Path == prism.Images) {
			return http.StatusTooManyRequests
		}
		return 0
	}
	s.Start(t)
	expect(t, s.Preflight(t), "error prism-image")
}

func TestAnIndefiniteAnswerRefusesNothing(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusForbidden, http.StatusNotFound, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			s := withMisspeltImage(t)
			s.Fail = func(r prism.Request) int { return map[string]int{prism.Images: status}[r.Path] }
			central := s.Start(t)
			expect(t, s.Preflight(t), "warning not-checked")

			if got := central.Requests(); slices.ContainsFunc(got, func(r prism.Request) bool { return r.Repeats > 1 }) {
				t.Errorf("got %v, want one retry of each at most", got)
			}
		})
	}
}

// The management cluster may have the object, although the input does not.
func TestAFailureDomainOutsideTheInputIsNotChecked(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Pool.Set("failureDomain", "zone")
	s.Start(t)
	expect(t, s.Preflight(t), "warning not-checked")
}

func TestSlowAnswersAreAwaited(t *testing.T) {
	t.Parallel()
	s := withMisspeltImage(t)
	s.Delay = func(prism.Request) time.Duration { return 300 * time.Millisecond }
	s.Start(t)
	expect(t, s.Preflight(t), "error prism-image")
}

// late is longer than the command may wait. One that did wait would be answered, and find other things.
const late = 45 * time.Second

func TestALateListDoesNotHideOtherFaults(t *testing.T) {
	t.Parallel()
	s := withMisspeltImage(t)
	s.Worker.Set("subnet", object.List{scenario.ByName("ndoes")})
	s.Delay = func(r prism.Request) time.Duration { return map[string]time.Duration{prism.Images: late}[r.Path] }
	s.Start(t)
	expect(t, s.Preflight(t), "error prism-subnet", "error prism-unreachable")
}

func TestASilentPrismCentralIsUnreachable(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Delay = func(prism.Request) time.Duration { return late }
	central := s.Start(t)
	expectUnreachable(t, s.Preflight(t), central)
}

func expectUnreachable(t *testing.T, result scenario.Result, central *prism.Server) {
	t.Helper()
	expect(t, result, "error prism-unreachable")
	if got := result.Of("error"); len(got) != 1 || !strings.Contains(got[0].Message, central.Address()) {
		t.Errorf("got %v, want one finding that names %s", got, central.Address())
	}
}

// The other tests give the self-signed certificate as a String.
func TestTheTrustBundleMayBeAConfigMap(t *testing.T) {
	t.Parallel()
	s := withMisspeltImage(t)
	central := s.Start(t)
	bundle := object.Object{"apiVersion": "v1", "kind": "ConfigMap"}
	bundle.Set("metadata.name", "prism-ca")
	bundle.Set("data[ca.crt]", otherCertificate(t)+central.Certificate)
	s.Objects = append(s.Objects, bundle)
	s.Infrastructure.Set("prismCentral.additionalTrustBundle", object.Object{"kind": "ConfigMap", "name": "prism-ca"})
	expect(t, s.Preflight(t), "error prism-image")
}

func TestAnUntrustedServerIsSentNothing(t *testing.T) {
	t.Parallel()
	for name, distrust := range map[string]func(*testing.T, *scenario.Scenario){
		"no bundle": func(_ *testing.T, s *scenario.Scenario) {
			s.Infrastructure.Delete("prismCentral.additionalTrustBundle")
		},
		"another's bundle": func(t *testing.T, s *scenario.Scenario) { s.Trust(otherCertificate(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			central := s.Start(t)
			distrust(t, s)
			expectUnreachable(t, s.Preflight(t), central)
			if got := central.Requests(); len(got) > 0 {
				t.Errorf("got %v", got)
			}
		})
	}
}

func otherCertificate(t *testing.T) string {
	t.Helper()
	certificate, err := prism.OtherCertificate()
	if err != nil {
		t.Fatal(err)
	}
	return certificate
}
