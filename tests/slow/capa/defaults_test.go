package capa

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	infrav1 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	ekscontrolplanev1 "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/api/v1beta2"
	ekswebhooks "sigs.k8s.io/cluster-api-provider-aws/v2/controlplane/eks/webhooks"
)

const emptyTemplates = `
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: t}, spec: {template: {spec: {}}}}
---
{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, metadata: {name: t}, spec: {template: {spec: {}}}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: demo}, spec: {topology: {classRef: {name: c}, version: v1.34.0}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: c}
spec:
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: t}}
  controlPlane: {templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, name: t}}
  patches:
  - name: p
    definitions:
    - selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, matchResources: {infrastructureCluster: true}}
      jsonPatches: [%s]
    - selector: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, matchResources: {controlPlane: true}}
      jsonPatches: [%s]
`

// replacements has an operation for each field of a template's spec, which only works if it is there.
func replacements(t *testing.T, spec any) string {
	text, err := json.Marshal(spec)
	must(t, err)
	var value any
	must(t, json.Unmarshal(text, &value))
	var operations []string
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if fields, _ := value.(map[string]any); len(fields) > 0 {
			for key, field := range fields {
				walk(path+"/"+key, field)
			}
			return
		}
		text, err := json.Marshal(value)
		must(t, err)
		operations = append(operations, fmt.Sprintf("{op: replace, path: %s, value: %s}", path, text))
	}
	walk("/spec/template/spec", value)
	return strings.Join(operations, ", ")
}

func TestAPatchFindsAllThatTheWebhooksAdd(t *testing.T) {
	cluster, controlPlane := &infrav1.AWSClusterTemplate{}, &ekscontrolplanev1.AWSManagedControlPlaneTemplate{}
	infrav1.SetObjectDefaults_AWSClusterTemplate(cluster)
	must(t, (&ekswebhooks.AWSManagedControlPlaneTemplate{}).Default(t.Context(), controlPlane))

	validate := exec.Command(os.Getenv("TOPOPATCH_BIN"), "validate", "--deny-warnings", "-f", "-")
	validate.Stdin = strings.NewReader(fmt.Sprintf(emptyTemplates,
		replacements(t, cluster.Spec.Template.Spec), replacements(t, controlPlane.Spec.Template.Spec)))
	if findings, err := validate.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, findings)
	}
}
