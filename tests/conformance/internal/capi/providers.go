// Package capi installs Cluster API and its providers from the Go modules that go.mod pins.
package capi

// provider is one source of CRDs, laid out as kubebuilder does.
type provider struct {
	// module is the path of a Go module that go.mod requires, or path@version for one whose
	// dependencies are kept out of go.mod.
	module string
	// config is the folder in the module that holds crd/bases and webhook/manifests.yaml.
	config string
	// contracts maps each Cluster API contract to the API versions that meet it, joined by "_".
	// A release puts these on the CRDs as labels; the files in crd/bases lack them.
	contracts map[string]string
	// manager names the binary that tests/conformance/run builds. Without one there are only CRDs.
	manager string
	// flags is passed to the manager.
	flags []string
	// env is added to its environment.
	env []string
}

func managerFlags(featureGates string) []string {
	return []string{"--feature-gates=" + featureGates, "--diagnostics-address=0"}
}

// etcdadm is two providers with one manager, which tests/slow/etcd/run builds. The versions are
// those in the go.mod there.
var etcdadm = []provider{
	{
		module:    "github.com/aws/etcdadm-controller@v1.0.27",
		config:    "config",
		contracts: map[string]string{"v1beta1": "v1alpha3_v1beta1"},
		manager:   "etcdadm",
	},
	{
		module:    "github.com/aws/etcdadm-bootstrap-provider@v1.0.19",
		config:    "config",
		contracts: map[string]string{"v1beta1": "v1alpha3_v1beta1"},
		manager:   "etcdadm",
	},
}

// helmProvider is the Helm add-on provider (CAAPH), at the version in addons/caaph/go.mod.
var helmProvider = provider{
	module:  "sigs.k8s.io/cluster-api-addon-provider-helm@v0.6.4",
	config:  "config",
	manager: "caaph",
	flags:   []string{"--diagnostics-address=0"},
}

var providers = []provider{
	{
		module:  "sigs.k8s.io/cluster-api",
		config:  "core/config",
		manager: "core",
		flags:   managerFlags("ClusterTopology=true,RuntimeSDK=true,MachineTaintPropagation=true"),
	},
	{
		module:    "sigs.k8s.io/cluster-api",
		config:    "bootstrap/kubeadm/config",
		contracts: map[string]string{"v1beta1": "v1beta1", "v1beta2": "v1beta2"},
		manager:   "bootstrap",
		flags:     managerFlags("ClusterTopology=true,KubeadmBootstrapFormatIgnition=true"),
	},
	{
		module:    "sigs.k8s.io/cluster-api",
		config:    "controlplane/kubeadm/config",
		contracts: map[string]string{"v1beta1": "v1beta1", "v1beta2": "v1beta2"},
		manager:   "controlplane",
		flags:     managerFlags("ClusterTopology=true,KubeadmBootstrapFormatIgnition=true,MachineTaintPropagation=true"),
	},
	{
		module:    "github.com/nutanix-cloud-native/cluster-api-provider-nutanix",
		config:    "config",
		contracts: map[string]string{"v1beta1": "v1beta1"},
	},
	{
		module:    "sigs.k8s.io/cluster-api-provider-aws/v2@v2.11.1",
		config:    "config",
		contracts: map[string]string{"v1beta1": "v1beta1_v1beta2"},
	},
	{
		module:    "sigs.k8s.io/cluster-api/test@v1.14.0",
		config:    "infrastructure/docker/config",
		contracts: map[string]string{"v1beta1": "v1beta1", "v1beta2": "v1beta2"},
	},
}
