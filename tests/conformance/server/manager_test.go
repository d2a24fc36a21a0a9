package server

import (
	"context"
	"crypto/x509"
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"topopatch/tests/conformance/internal/apiserver"
	"topopatch/tests/conformance/internal/capi"
	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
	"topopatch/tests/conformance/internal/process"
)

func TestTheRealManagerCallsWithAClientCertificate(t *testing.T) {
	t.Parallel()
	log.SetLogger(logr.Discard())
	ctx, group := t.Context(), &process.Group{Dir: t.TempDir()}
	t.Cleanup(group.Stop)
	ca := newCA()
	mounted := newVolume(t, ca.issue(x509.ExtKeyUsageClientAuth, day).secret())
	trusted := newVolume(t, map[string][]byte{"ca.crt": ca.pem()})

	server := must(apiserver.Start(group, os.Getenv("KUBEBUILDER_ASSETS")))
	must(capi.Install(ctx, group, server, os.Getenv("CAPI_MANAGERS"),
		"--runtime-extension-client-cert-file="+mounted.path("tls.crt"), "--runtime-extension-client-key-file="+mounted.path("tls.key")))
	installation := must(harness.Install(ctx, group, server))
	cmd := installation.Command("--client-ca-file", trusted.path("ca.crt"))
	r := launch(t, cmd)
	expect(t, 403, "needs a client certificate")(r.caller("h2").post(discovery, "{}"))

	// Register has the API server's own CA trusted.
	r.tls.swap(t, map[string][]byte{"tls.crt": must(os.ReadFile(server.Certificate.CertFile)), "tls.key": must(os.ReadFile(server.Certificate.KeyFile))})
	r.reaches(1, "certificate_reloads_total", "serving", "success")
	installation.Address = r.address
	check(t, installation.Register(ctx))
	for _, config := range installation.Webhooks("https://"+r.address, server.Certificate.CABundle) {
		check(t, server.Client.Create(ctx, config.Unstructured()))
	}

	create := func(o object.Object, options ...client.CreateOption) {
		check(t, group.Wait(patience, func(ctx context.Context) error {
			u := o.Unstructured()
			u.SetNamespace("default")
			return server.Client.Create(ctx, u, options...)
		}))
	}
	for _, o := range harness.Load(t, "clusterclass/docker/clusterclass.yaml", nil) {
		create(o)
	}
	r.reaches(1, "calls_total", "DiscoverVariables", "success")
	docker := harness.One(t, harness.Example(t, "examples/docker/cluster.yaml", nil), "Cluster")
	// The API server has no certificate, and its calls are answered all the same.
	r.eventually(func() error {
		if create(docker, client.DryRunAll); r.metric("calls_total", "AdmissionReview", "success") == 0 {
			return fmt.Errorf("the webhook is not called")
		}
		return nil
	})
	create(docker)
	for _, hook := range []string{"BeforeClusterCreate", "GeneratePatches", "ValidateTopology"} {
		r.reaches(1, "calls_total", hook, "success")
	}
	r.reaches(1, "leader")
	r.reaches(1, "reconciles_total", "success")
	if got := r.metric("refusals_total", "certificate"); got != 1 {
		t.Errorf("%v calls were refused, want only the test's own", got)
	}
}
