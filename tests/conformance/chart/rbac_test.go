package chart

import (
	"context"
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/helm"
)

// The rest of the suite shows that the account may do all that it needs.
func TestTheAccountMayDoNoMore(t *testing.T) {
	install := []string{"upgrade", "--install", "topopatch", helm.Chart(), helm.Image, "--set=extensionConfig.enabled=false,render.enabled=true"}
	runHelm(t, install...)
	t.Cleanup(func() { runHelm(t, "uninstall", "topopatch") })
	needed := []string{
		"patch clusters.cluster.x-k8s.io default/demo",
		"patch clusters.cluster.x-k8s.io/status default/demo",
		"get secrets default/demo-encryption-config",
		"delete helmchartproxies.addons.cluster.x-k8s.io default/ccm",
		"list namespaces /",
		"get kubeadmconfigtemplates.bootstrap.cluster.x-k8s.io default/worker",
		"list machinedeployments.cluster.x-k8s.io default/",
		"patch leases.coordination.k8s.io topopatch-system/topopatch",
		"patch extensionconfigs.runtime.cluster.x-k8s.io/status /topopatch",
	}
	forWebhook := []string{"create subjectaccessreviews.authorization.k8s.io /"}
	forEtcd := []string{
		"create etcdadmclusters.etcdcluster.cluster.x-k8s.io default/",
		"create nutanixmachinetemplates.infrastructure.cluster.x-k8s.io default/",
		"get kubeadmconfigs.bootstrap.cluster.x-k8s.io default/demo",
		"patch kubeadmcontrolplanes.controlplane.cluster.x-k8s.io default/demo",
		"patch machines.cluster.x-k8s.io default/demo",
	}
	never := []string{
		"create clusters.cluster.x-k8s.io default/",
		"delete clusters.cluster.x-k8s.io default/demo",
		"patch clusterclasses.cluster.x-k8s.io default/topopatch-nutanix-v2",
		"delete machines.cluster.x-k8s.io default/demo",
		"get machinedeployments.cluster.x-k8s.io default/demo",
		"patch kubeadmconfigtemplates.bootstrap.cluster.x-k8s.io default/worker",
		"list kubeadmconfigs.bootstrap.cluster.x-k8s.io default/",
		"delete kubeadmcontrolplanes.controlplane.cluster.x-k8s.io default/demo",
		"patch nutanixclusters.infrastructure.cluster.x-k8s.io default/demo",
		"get awsclusterstaticidentities.infrastructure.cluster.x-k8s.io /default",
		"create helmreleaseproxies.addons.cluster.x-k8s.io default/",
		"deletecollection secrets default/",
		"patch extensionconfigs.runtime.cluster.x-k8s.io /topopatch",
		"get extensionconfigs.runtime.cluster.x-k8s.io /other",
		"patch extensionconfigs.runtime.cluster.x-k8s.io/status /other",
		"patch leases.coordination.k8s.io topopatch-system/other",
		"create leases.coordination.k8s.io kube-system/",
		"patch validatingwebhookconfigurations.admissionregistration.k8s.io /topopatch",
		"patch deployments.apps topopatch-system/topopatch",
		"create clusterrolebindings.rbac.authorization.k8s.io /",
		"patch customresourcedefinitions.apiextensions.k8s.io /clusters.cluster.x-k8s.io",
		"create serviceaccounts/token topopatch-system/topopatch",
		"create pods topopatch-system/",
		"list pods default/",
		"list nodes /",
		"delete namespaces /default",
	}
	expectAccess(t, "topopatch", true, needed, forWebhook)
	expectAccess(t, "topopatch", false, never, forEtcd)
	expectAccess(t, "topopatch-render", false, needed, forWebhook, forEtcd, never)
	harness.Equal(t, podOf(t, "topopatch-render"), "spec.automountServiceAccountToken", "false")

	runHelm(t, append(install, "--set=managedEtcd.enabled=true,webhook.enabled=false")...)
	expectAccess(t, "topopatch", true, needed, forEtcd)
	expectAccess(t, "topopatch", false, never, forWebhook)
}

// expectAccess asks the API server about requests spelt "verb resource.group/subresource namespace/name".
func expectAccess(t *testing.T, account string, isAllowed bool, requests ...[]string) {
	t.Helper()
	for _, group := range requests {
		for _, request := range group {
			words := strings.Fields(request)
			to := &authorizationv1.ResourceAttributes{Verb: words[0]}
			to.Resource, to.Subresource, _ = strings.Cut(words[1], "/")
			to.Resource, to.Group, _ = strings.Cut(to.Resource, ".")
			to.Namespace, to.Name, _ = strings.Cut(words[2], "/")
			ask := func(ctx context.Context) error {
				review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:" + namespace + ":" + account,
					Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace},
					ResourceAttributes: to,
				}}
				err := harness.Server.Client.Create(ctx, review)
				if err == nil && review.Status.Allowed != isAllowed {
					return fmt.Errorf("may %s %s? Want %t", account, request, isAllowed)
				}
				return err
			}
			// A grant shows that the authorizer has the new roles, so only grants are waited for.
			if isAllowed {
				eventually(t, ask)
			} else if err := ask(t.Context()); err != nil {
				t.Error(err)
			}
		}
	}
}
