package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// A class whose kubeadm templates take the API version, two specs and one patch.
const kubeadmClass = `
{apiVersion: toy.example.com/v1beta2, kind: ToyClusterTemplate, metadata: {name: t}, spec: {template: {spec: {}}}}
---
{apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, metadata: {name: t}, spec: {template: {spec: {}}}}
---
{apiVersion: controlplane.cluster.x-k8s.io/%[1]s, kind: KubeadmControlPlaneTemplate, metadata: {name: t}, spec: {template: {spec: {kubeadmConfigSpec: %[2]s}}}}
---
{apiVersion: bootstrap.cluster.x-k8s.io/%[1]s, kind: KubeadmConfigTemplate, metadata: {name: t}, spec: {template: {spec: %[3]s}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: c}
spec:
  infrastructure: {templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyClusterTemplate, name: t}}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/%[1]s, kind: KubeadmControlPlaneTemplate, name: t}
    machineInfrastructure: {templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: t}}
  workers:
    machineDeployments:
    - class: w
      bootstrap: {templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/%[1]s, kind: KubeadmConfigTemplate, name: t}}
      infrastructure: {templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: t}}
  patches:
  - {name: p, definitions: [{selector: %[4]s, jsonPatches: [%[5]s]}]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: demo}
spec:
  topology:
    classRef: {name: c}
    version: v1.34.3
    workers: {machineDeployments: [{name: w, class: w, replicas: 0}]}
`

// No row says whether it is refused: the real providers do.
func TestValidateAgreesWithClusterAPIOnPatchedKubeadmTemplates(t *testing.T) {
	t.Parallel()
	const (
		plain, worker, controlPlane = "{verbosity: 1}", "", "kubeadmConfigSpec/"
		file, argument              = "{path: /a, content: a}", "{name: v, value: '1'}"
	)
	for _, c := range []struct{ version, of, spec, op, path, value string }{
		{"v1beta2", worker, "{files: []}", "add", "verbosity", "1"},
		{"v1beta2", worker, plain, "add", "files", "[]"},
		{"v1beta2", controlPlane, plain, "add", "files", "[]"},
		{"v1beta2", worker, plain, "add", "joinConfiguration", "{}"},
		{"v1beta2", controlPlane, plain, "add", "clusterConfiguration", "{apiServer: {extraArgs: {v: '1'}}}"},
		{"v1beta2", controlPlane, plain, "add", "clusterConfiguration", "{apiServer: {extraArgs: [" + argument + ", {name: v, value: '2'}]}}"},
		{"v1beta2", worker, "{preKubeadmCommands: [a]}", "add", "preKubeadmCommands/-", "{a: b}"},
		{"v1beta2", worker, plain, "add", "kubeletExtraArgs", "[" + argument + "]"},
		{"v1beta2", controlPlane, plain, "add", "../rollout", "{strategy: {rollingUpdate: {maxSurge: 1}}}"},
		{"v1beta1", worker, "{files: []}", "add", "files/-", file},
		{"v1beta1", worker, plain, "add", "files", "[]"},
		{"v1beta1", worker, "{joinConfiguration: {caCertPath: /a}}", "add", "joinConfiguration/nodeRegistration/name", "a"},
		{"v1beta1", worker, "{joinConfiguration: {nodeRegistration: {}}}", "add", "joinConfiguration/nodeRegistration/name", "a"},
		{"v1beta1", worker, "{joinConfiguration: {nodeRegistration: {taints: []}}}", "add", "joinConfiguration/nodeRegistration/taints/-", "{key: a, effect: NoSchedule}"},
		{"v1beta1", controlPlane, "{clusterConfiguration: {imageRepository: a.example}}", "add", "clusterConfiguration/apiServer/certSANs", "[a]"},
		{"v1beta1", controlPlane, "{clusterConfiguration: {apiServer: {extraArgs: {}}}}", "add", "clusterConfiguration/apiServer/extraArgs/v", "'2'"},
		{"v1beta1", controlPlane, "{clusterConfiguration: {imageRepository: '', certificatesDir: /a}}", "replace", "clusterConfiguration/imageRepository", "a.example"},
		{"v1beta1", controlPlane, "{clusterConfiguration: {certificatesDir: /a, etcd: {local: {}}}}", "add", "clusterConfiguration/etcd/local/imageTag", "3.6.5-0"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			specs := []any{plain, c.spec}
			selector := "{apiVersion: bootstrap.cluster.x-k8s.io/%s, kind: KubeadmConfigTemplate, matchResources: {machineDeploymentClass: {names: [w]}}}"
			if c.of == controlPlane {
				specs = []any{c.spec, plain}
				selector = "{apiVersion: controlplane.cluster.x-k8s.io/%s, kind: KubeadmControlPlaneTemplate, matchResources: {controlPlane: true}}"
			}
			path := strings.Replace("/spec/template/spec/"+c.of+c.path, controlPlane+"../", "", 1)
			operation := fmt.Sprintf("{op: %s, path: %s, value: %s}", c.op, path, c.value)
			stream := fmt.Sprintf(kubeadmClass, c.version, specs[0], specs[1], fmt.Sprintf(selector, c.version), operation)

			if c.of == worker {
				stream = strings.ReplaceAll(stream, "controlplane.cluster.x-k8s.io/"+c.version+", kind: KubeadmControlPlane", "toy.example.com/v1beta2, kind: ToyControlPlane")
			}

			validate := harness.Topopatch("validate", "-f", "-")
			validate.Stdin = strings.NewReader(stream)
			findings, err := validate.CombinedOutput()
			if refusal := carryOut(t, harness.Parse(t, stream)); (refusal != nil) != (err != nil) {
				t.Errorf("Cluster API says %v, and validate says %v:\n%s", refusal, err, findings)
			}
		})
	}
}

// carryOut applies templates, a class and last a Cluster, and returns the first refusal.
func carryOut(t *testing.T, objects object.List) (refusal error) {
	ns := harness.NewNamespace(t)
	for _, o := range objects {
		if _, err := ns.DryRun(o); err != nil && strings.HasSuffix(o.Kind(), "Template") {
			return err
		}
		ns.Apply(o)
	}
	ns.WaitFor(objects[len(objects)-1], func(live object.Object) error {
		message := live.Text("status.conditions[TopologyReconciled].message")
		for _, lasting := range []string{"failed to apply patch", "failed to create Kubeadm"} {
			if strings.Contains(message, lasting) {
				refusal = errors.New(message)
				return nil
			}
		}
		// The workers come last. After one failure, they are not tried again until the control plane is up.
		if ref := live.At("spec.controlPlaneRef"); ref.Text("kind") == "ToyControlPlane" {
			up := object.Object{"apiVersion": "toy.example.com/v1beta2", "kind": ref["kind"], "status": map[string]any{"version": "v1.34.3"}}
			up.Set("metadata.name", ref.Text("name"))
			ns.Apply(up)
		}
		deployments := &unstructured.UnstructuredList{}
		deployments.SetAPIVersion("cluster.x-k8s.io/v1beta2")
		deployments.SetKind("MachineDeploymentList")
		if err := harness.Server.Client.List(t.Context(), deployments, client.InNamespace(ns.Name)); err != nil || len(deployments.Items) > 0 {
			return err
		}
		return errors.New("no MachineDeployment: " + message)
	})
	return refusal
}
