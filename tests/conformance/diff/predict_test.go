package diff

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/harness"
)

// The ways in which diff learns the state before an edit.
const (
	fromFiles   = "files"
	fromDump    = "dump"
	fromCluster = "cluster"
)

// prediction is one run of diff.
type prediction struct {
	MachinesReplaced *int
	Clusters         []struct {
		Namespace, Name string
		Parts           []struct {
			Part, Name, Verdict string
			Machines            *int
			Reasons             []string
		}
	}

	exitCode int
	// transcript is the command and all that it printed.
	transcript string
}

// predictor runs diff for one namespace.
type predictor struct {
	t          *testing.T
	ns         *harness.Namespace
	kubeconfig string
	requests   *atomic.Int64
	// flags go to each run.
	flags []string
}

// newPredictor makes an account that can only read Cluster API's objects in the namespace. Its
// requests pass a proxy, which would also see a write that diff tried and kept quiet about.
func newPredictor(t *testing.T, ns *harness.Namespace) predictor {
	p := predictor{t, ns, filepath.Join(t.TempDir(), "kubeconfig"), new(atomic.Int64), nil}
	reader := harness.Load(t, "tests/conformance/diff/testdata/reader.yaml", map[string]string{"NAMESPACE": ns.Name})
	ns.Apply(reader...)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: reader[0].Name()}}
	token := &authenticationv1.TokenRequest{}
	p.must(harness.Server.Client.SubResource("token").Create(t.Context(), account, token))

	server, err := url.Parse(harness.Server.Config.Host)
	p.must(err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport = trusting(harness.Server.Certificate.CABundle)
	config := rest.CopyConfig(harness.Server.Config)
	config.BearerToken = token.Status.Token
	config.Host = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.requests.Add(1); r.Method != http.MethodGet {
			t.Errorf("diff sent %s %s", r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	p.must(apiserver.WriteKubeconfig(config, p.kubeconfig))
	return p
}

func (p predictor) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// predict asks diff in each way, keeping its inputs in dir. Without dumpArgs it makes no dump.
func (p predictor) predict(dir string, from, to files, dumpArgs ...string) map[string]prediction {
	save := func(name string, f files) string {
		text, err := f.text()
		p.must(err)
		return p.save(dir, name, text)
	}
	whole := save("to.yaml", to)
	// Beside live objects, a changed class needs no Clusters.
	least := whole
	if reflect.DeepEqual(from.clusters(), to.clusters()) {
		least = save("to-class.yaml", to.withoutClusters())
	}
	requests := p.requests.Load()
	predictions := map[string]prediction{
		fromFiles:   p.run("--from", save("from.yaml", from), "--to", whole),
		fromCluster: p.run("--from-cluster", "--kubeconfig", p.kubeconfig, "--namespace", p.ns.Name, "--to", least),
	}
	if len(dumpArgs) > 0 {
		dump, ok := p.ns.Kubectl(nil, append([]string{"get", "--output", "yaml"}, dumpArgs...)...)
		if !ok {
			p.t.Fatal(dump)
		}
		predictions[fromDump] = p.run("--from", p.save(dir, "dump.yaml", []byte(dump)), "--to", least)
	}
	if p.requests.Load() == requests {
		p.t.Errorf("--from-cluster sent nothing through the proxy:\n%s", predictions[fromCluster].transcript)
	}
	return predictions
}

// kindsInUse lists the kinds of some files and of all that is made from them, for kubectl.
func kindsInUse(f files) string {
	kinds := []string{"MachineDeployment", "MachinePool", "MachineHealthCheck", "MachineSet", "Machine"}
	for _, o := range f.objects {
		kinds = append(kinds, o.Kind(), strings.TrimSuffix(o.Kind(), "Template"))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), ",")
}

func (p predictor) save(dir, name string, text []byte) string {
	path := filepath.Join(dir, name)
	p.must(os.WriteFile(path, text, 0o600))
	return path
}

func (p predictor) run(args ...string) (got prediction) {
	cmd := harness.Topopatch(slices.Concat([]string{"diff", "--output", "json"}, p.flags, args)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		p.must(err)
	}
	got.exitCode, got.transcript = cmd.ProcessState.ExitCode(), cmd.String()+"\n"+stderr.String()
	if err := json.Unmarshal(stdout, &got); err != nil {
		got.transcript += err.Error()
	}
	return got
}
