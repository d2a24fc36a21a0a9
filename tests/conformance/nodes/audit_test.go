package nodes

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/process"
)

const (
	inSystem      = "/api/v1/namespaces/kube-system"
	inTeam        = "/api/v1/namespaces/team"
	systemAccount = "system:serviceaccount:kube-system:"
	// aNode is the only caller in the group system:nodes.
	aNode = "system:node:a"
)

// audited has a request for each rule of the policy, most with a near miss. A request that is
// refused or finds nothing is logged at the same level.
var audited = []struct{ user, method, path, level string }{
	{"dev", "POST", inTeam + "/events", "None"},
	{"dev", "GET", "/healthz/ping", "None"},
	{"dev", "GET", "/version", "None"},
	{"dev", "GET", "/swagger.json", "None"},
	{"dev", "GET", "/livez", "None"},
	{"dev", "GET", "/metrics", "Metadata"},

	{"system:kube-proxy", "GET", "/api/v1/services?watch=true&timeoutSeconds=1", "None"},
	{"system:kube-proxy", "GET", "/api/v1/services", "Request"},
	{"kubelet", "GET", "/api/v1/nodes/a", "None"},
	{aNode, "GET", "/api/v1/nodes/a/status", "None"},
	{"dev", "GET", "/api/v1/nodes/a", "Request"},
	{"system:apiserver", "GET", inTeam + "/status", "None"},
	{"system:cloud-controller-manager", "GET", "/apis/metrics.k8s.io/v1beta1/nodes", "None"},
	{"dev", "GET", "/apis/metrics.k8s.io/v1beta1/nodes", "Request"},
	{"system:kube-scheduler", "PUT", inSystem + "/endpoints/a", "None"},
	{"system:kube-scheduler", "PUT", inTeam + "/endpoints/a", "RequestResponse"},
	{"system:kube-controller-manager", "GET", inSystem + "/endpoints/a", "None"},
	{systemAccount + "endpoint-controller", "GET", inSystem + "/endpoints/a", "None"},
	{"cluster-autoscaler", "PUT", inSystem + "/configmaps/a", "None"},
	{"system:unsecured", "GET", inSystem + "/configmaps/a", "None"},
	{"system:unsecured", "PUT", inSystem + "/configmaps/a", "Metadata"},

	{"kubelet", "PUT", "/api/v1/nodes/a/status", "Request"},
	{aNode, "PATCH", inTeam + "/pods/a/status", "Request"},
	{"system:node-problem-detector", "PATCH", "/api/v1/nodes/a/status", "Request"},
	{systemAccount + "node-problem-detector", "PATCH", "/api/v1/nodes/a/status", "Request"},
	{"dev", "PATCH", "/api/v1/nodes/a/status", "RequestResponse"},
	{systemAccount + "namespace-controller", "DELETE", inTeam + "/podtemplates", "Request"},
	{"dev", "DELETE", inTeam + "/podtemplates", "RequestResponse"},

	{"dev", "POST", inTeam + "/secrets", "Metadata"},
	{"dev", "POST", inTeam + "/serviceaccounts/a/token", "Metadata"},
	{"dev", "POST", "/apis/authentication.k8s.io/v1/tokenreviews", "Metadata"},

	{"dev", "GET", "/apis/apps/v1/deployments", "Request"},
	{"dev", "POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles", "RequestResponse"},
	{"dev", "POST", "/apis/example.com/v1/widgets", "Metadata"},
}

// callers holds a certificate for each user, since the policy ignores impersonation.
type callers struct {
	group *process.Group
	// flag makes an API server trust them.
	flag         string
	key          []byte
	certificates map[string][]byte
}

func newCallers(t *testing.T, group *process.Group) callers {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	c := callers{group: group, flag: "--client-ca-file=" + group.Path("callers.crt"), certificates: map[string][]byte{}}
	c.key, err = keyutil.MarshalPrivateKeyToPEM(key)
	must(t, err)
	var bundle []byte
	for _, request := range audited {
		subject := cert.Config{CommonName: request.user}
		if request.user == aNode {
			subject.Organization = []string{"system:nodes"}
		}
		certificate, err := cert.NewSelfSignedCACert(subject, key)
		must(t, err)
		c.certificates[request.user], err = cert.EncodeCertificates(certificate)
		must(t, err)
		bundle = append(bundle, c.certificates[request.user]...)
	}
	write(t, group.Path("callers.crt"), string(bundle))
	return c
}

func (c callers) expectLevels(t *testing.T, server *apiserver.Server, log string) {
	for i, r := range audited {
		config := rest.AnonymousClientConfig(server.Config)
		config.CertData, config.KeyData = c.certificates[r.user], c.key
		client, err := rest.HTTPClientFor(config)
		must(t, err)
		request, err := http.NewRequestWithContext(t.Context(), r.method, config.Host+r.path, nil)
		must(t, err)
		request.Header.Set("Audit-ID", fmt.Sprint(i))
		response, err := client.Do(request)
		must(t, err)
		must(t, response.Body.Close())
	}

	// The last request is logged, so a record that must be absent has had its chance by then.
	must(t, c.group.Wait(time.Minute, func(context.Context) error {
		content, err := os.ReadFile(log)
		if err != nil {
			return err
		}
		levels := map[string]string{}
		for line := range strings.Lines(string(content)) {
			var event struct{ AuditID, Level, Stage string }
			if err := json.Unmarshal([]byte(line), &event); err != nil {
				return err
			}
			if event.Stage == "RequestReceived" || strings.Contains(line, `"password"`) {
				return fmt.Errorf("this should not be logged: %s", line)
			}
			levels[event.AuditID] = event.Level
		}
		for i, r := range audited {
			if got := levels[fmt.Sprint(i)]; got != strings.TrimPrefix(r.level, "None") {
				return fmt.Errorf("%+v was logged at %q", r, got)
			}
		}
		return nil
	}))
}
