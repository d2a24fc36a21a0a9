package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/helm"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

// Installation is the chart's ServiceAccount and RBAC in a management cluster. Every package starts
// `topopatch serve` through one, so that no test passes on a permission that the chart lacks.
type Installation struct {
	// Address is where Start listens, and where Register points.
	Address string
	// Binary, if set, is started in place of the one under test.
	Binary string

	chart      object.List
	group      *process.Group
	server     *apiserver.Server
	kubeconfig string
}

// Install renders the chart for the namespace "default", with flags for helm such as
// --set=managedEtcd.enabled=true, and creates its ServiceAccount and RBAC.
func Install(ctx context.Context, group *process.Group, server *apiserver.Server, flags ...string) (*Installation, error) {
	chart, err := helm.Template("default", flags...)
	if err != nil {
		return nil, err
	}
	for _, o := range chart {
		if o.Kind() == "ServiceAccount" || strings.HasPrefix(o.Text("apiVersion"), "rbac.") {
			if err := server.Client.Create(ctx, o.Unstructured()); err != nil {
				return nil, err
			}
		}
	}
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	i := &Installation{fmt.Sprint("127.0.0.1:", port), "", chart, group, server, group.Path("topopatch.kubeconfig")}
	return i, server.WriteAccountKubeconfig(ctx, "default", "topopatch", i.kubeconfig)
}

// Command returns `topopatch serve` with the ServiceAccount's token, and with further arguments.
func (i *Installation) Command(args ...string) *exec.Cmd {
	cmd := Topopatch(append([]string{"serve", "--kubeconfig", i.kubeconfig}, args...)...)
	cmd.Path = cmp.Or(i.Binary, cmd.Path)
	return cmd
}

// Start runs a replica at Address. Once it has been stopped, another can take its place.
func (i *Installation) Start(name string, args ...string) (*process.Process, error) {
	return i.StartAt(i.Address, name, args...)
}

// StartAt returns once a replica answers Discovery. Its log and the Lease call it by name.
func (i *Installation) StartAt(address, name string, args ...string) (*process.Process, error) {
	certificate := i.server.Certificate
	cmd := i.Command(append([]string{"--listen", address, "--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile}, args...)...)
	cmd.Env = []string{"HOSTNAME=" + name}
	replica, err := i.group.Start(name, cmd)
	if err != nil {
		return nil, err
	}
	caller, err := rest.HTTPClientFor(rest.AnonymousClientConfig(i.server.Config))
	if err != nil {
		return nil, err
	}
	return replica, i.group.Wait(timeout, func(context.Context) error {
		response, err := caller.Post("https://"+address+"/hooks.runtime.cluster.x-k8s.io/v1alpha1/discovery", "", strings.NewReader("{}"))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var answer object.Object
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Text("status") != "Success" {
			return fmt.Errorf("got %v (%v)", answer, err)
		}
		return nil
	})
}

// Register creates the chart's ExtensionConfig with Address in place of the Service, and waits
// until Cluster API has discovered it.
func (i *Installation) Register(ctx context.Context) error {
	config := i.chart.OfKind("ExtensionConfig")[0].Clone()
	config.Delete("metadata.annotations")
	config.Set("spec.clientConfig", object.Object{"url": "https://" + i.Address, "caBundle": i.server.Certificate.CABundle})
	live := config.Unstructured()
	if err := i.server.Client.Create(ctx, live); err != nil {
		return err
	}
	return i.group.Wait(timeout, func(ctx context.Context) error {
		if err := i.server.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		return isTrue("Discovered")(live.Object)
	})
}

// Webhooks returns the chart's webhook configurations, with a URL in place of the Service.
func (i *Installation) Webhooks(baseURL string, caBundle any) object.List {
	var configs object.List
	for _, o := range i.chart {
		if !strings.HasSuffix(o.Kind(), "WebhookConfiguration") {
			continue
		}
		config := o.Clone()
		for _, webhook := range config.Items("webhooks") {
			webhook.Set("clientConfig", object.Object{"url": baseURL + webhook.Text("clientConfig.service.path"), "caBundle": caBundle})
			// A debug build shares a few cores with every other server.
			webhook.Set("timeoutSeconds", 30)
		}
		configs = append(configs, config)
	}
	return configs
}
