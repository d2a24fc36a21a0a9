package capa

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	infrav1 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	ekscontrolplanev1 "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/api/v1beta2"
	ekswebhooks "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/webhooks"
	"sigs.k8s.io/cluster-api-provider-aws/v2/webhooks"
	"sigs.k8s.io/yaml"

	"topopatch/tests/awkward"
)

// renderEKS returns the objects of a Cluster of the shipped class, by kind.
func renderEKS(t *testing.T, cluster []byte) map[string][]json.RawMessage {
	t.Helper()
	cmd := exec.Command(os.Getenv("TOPOPATCH_BIN"), "render", "-o", "json", "-f", "../../../clusterclass/eks", "-")
	// JSON has no variables to substitute, and may have text that looks like one.
	if !json.Valid(cluster) {
		cmd.Args, cmd.Env = append(cmd.Args, "--env"), []string{}
	}
	cmd.Stdin = bytes.NewReader(cluster)
	var list struct{ Items []json.RawMessage }
	decode(t, cmd, &list)
	byKind := map[string][]json.RawMessage{}
	for _, item := range list.Items {
		var head struct{ Kind string }
		must(t, json.Unmarshal(item, &head))
		byKind[head.Kind] = append(byKind[head.Kind], item)
	}
	return byKind
}

func TestTheWebhooksAdmitTheProductionExample(t *testing.T) {
	cluster, err := os.ReadFile("../../../examples/eks/production.yaml")
	must(t, err)
	objects := renderEKS(t, cluster)

	controlPlane, hook := &ekscontrolplanev1.AWSManagedControlPlane{}, &ekswebhooks.AWSManagedControlPlane{}
	must(t, yaml.UnmarshalStrict(objects["AWSManagedControlPlane"][0], controlPlane))
	must(t, hook.Default(t.Context(), controlPlane))
	_, err = hook.ValidateCreate(t.Context(), controlPlane)
	must(t, err)

	var markets []infrav1.MarketType
	for _, raw := range objects["AWSMachineTemplate"] {
		template := &infrav1.AWSMachineTemplate{}
		must(t, yaml.UnmarshalStrict(raw, template))
		_, err = (&webhooks.AWSMachineTemplate{}).ValidateCreate(t.Context(), template)
		must(t, err)
		_, err = (&webhooks.AWSMachine{}).ValidateCreate(t.Context(), &infrav1.AWSMachine{Spec: template.Spec.Template.Spec})
		must(t, err)
		markets = append(markets, template.Spec.Template.Spec.MarketType)
	}
	contains(t, fmt.Sprint(markets), "Spot")
}

func TestFilesAndCommandsArriveByteForByte(t *testing.T) {
	texts, config := awkward.Config(60)
	value, err := json.Marshal(config)
	must(t, err)
	objects := renderEKS(t, fmt.Appendf(nil, `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "demo"}, "spec": {
		"clusterNetwork": {"services": {"cidrBlocks": ["10.100.0.0/16"]}}, "topology": {
		"classRef": {"name": "topopatch-eks-v2"}, "version": "v1.32.3",
		"workers": {"machineDeployments": [{"name": "a", "class": "al2-worker"}, {"name": "b", "class": "default-worker"}]},
		"variables": [{"name": "clusterConfig", "value": {"eks": {"region": "eu-west-1"}}}, {"name": "workerConfig", "value": %s}]}}}`, value))
	for _, kind := range []string{"EKSConfig", "NodeadmConfig"} {
		var template struct {
			Spec struct {
				Template struct{ Spec json.RawMessage }
			}
		}
		must(t, json.Unmarshal(objects[kind+"Template"][0], &template))
		cmd := exec.Command("../../cloud-init/read.sh")
		cmd.Stdin = bytes.NewReader(userData(t, kind, "Machine", template.Spec.Template.Spec))
		var n node
		decode(t, cmd, &n)
		for i, want := range texts {
			if got := n.Config.Files[i].Content; got != want {
				t.Errorf("a file of an %s holds %q, want %q", kind, got, want)
			}
		}
		script := n.Parts["text/x-shellscript"]
		if kind == "EKSConfig" {
			script = strings.Join(n.Config.Commands[:len(texts)], "\n")
		}
		got, err := exec.Command("bash", "-c", script).Output()
		must(t, err)
		if want := strings.Join(texts, ""); string(got) != want {
			t.Errorf("the commands of an %s print\n%q, want\n%q", kind, got, want)
		}
	}
}
