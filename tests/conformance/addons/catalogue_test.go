package addons

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// The Rust tests hold these fixtures to their values.
func TestEveryAddonIsInstalled(t *testing.T) {
	t.Parallel()
	for fixture, want := range map[string]string{
		"nutanix": "cilium cncf-distribution-registry cosi-controller konnector-agent metallb multus " +
			"node-feature-discovery nutanix-csi snapshot-controller",
		"nutanix-flow": "flow-cni multus",
		"aws":          "aws-cloud-controller-manager aws-ebs-csi-driver aws-lb-controller tigera-operator",
		"eks":          "aws-lb-controller cilium multus",
		"docker":       "cilium local-path-provisioner-csi",
	} {
		t.Run(fixture, func(t *testing.T) {
			t.Parallel()
			given := harness.Parse(t, string(harness.ReadFile(t, "tests/fixtures/addons/charts/"+fixture+".yaml")))[0]
			provider, _, _ := strings.Cut(fixture, "-")
			c := newCluster(t, provider, given.At("clusterConfig"))
			c.Apply(given.Items("others")...)
			topology := c.start()
			if provider == "eks" {
				c.says("False", "aws-lb-controller waits for the name of the EKS cluster")
				must(t, harness.Server.Client.Patch(t.Context(), topology.ControlPlane.Unstructured(), merging(`{"spec": {"eksClusterName": "chosen"}}`)))
				harness.Contains(t, c.proxy("aws-lb-controller").Text("spec.valuesTemplate"), `"clusterName": "chosen"`)
			}
			c.says("True", "")
			if fixture == "nutanix" {
				c.expectNutanixObjects()
			}
			got := slices.Sorted(maps.Keys(revisions(t, c.workload)))
			if !slices.Equal(got, strings.Fields(strings.ReplaceAll(want+" ", " ", ".v1 "))) {
				t.Errorf("Helm has %q, want one revision each of %s", got, want)
			}
		})
	}
}

func (c *cluster) expectNutanixObjects() {
	t := c.t
	class := c.inWorkload(named("storage.k8s.io/v1", "StorageClass", "nutanix-fast"))
	harness.Equal(t, class, "metadata.annotations[storageclass.kubernetes.io/is-default-class]", `"true"`)
	harness.Equal(t, class, "parameters.storageContainer", "flash")
	harness.Equal(t, c.inWorkload(named("metallb.io/v1beta1", "IPAddressPool", "metallb-system/metallb")), "spec.addresses", "[198.51.100.1-198.51.100.9]")
	harness.Equal(t, c.inWorkload(named("v1", "Namespace", "ntnx-system")), "metadata.labels[pod-security.kubernetes.io/enforce]", "privileged")
	harness.Contains(t, string(entry(t, c.inWorkload(named("v1", "Secret", "ntnx-system/nutanix-csi-credentials")), "key")), ":made-up-for-volumes")
	c.ExpectUnspoken("made-up-for-volumes")

	served := c.inWorkload(named("v1", "Secret", "registry-system/registry-tls"))
	pair, err := tls.X509KeyPair(entry(t, served, "tls.crt"), entry(t, served, "tls.key"))
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(entry(t, c.Get(named("v1", "Secret", "demo-registry-addon-ca")), "ca.crt"))
	for _, name := range []string{"10.0.0.20", "cncf-distribution-registry-docker-registry-1.cncf-distribution-registry-docker-registry-headless.registry-system.svc"} {
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})
		must(t, err)
	}

	if autoscalers := revisions(t, harness.Server, client.InNamespace(c.Name)); len(autoscalers) != 1 {
		t.Errorf("the Cluster's namespace has the releases %v, want the autoscaler", autoscalers)
	}
}

func entry(t *testing.T, secret object.Object, key string) []byte {
	value, err := base64.StdEncoding.DecodeString(secret.Text("data[" + key + "]"))
	must(t, err)
	return value
}
