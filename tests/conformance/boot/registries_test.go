//go:build boot && slow

package boot

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	"topopatch/tests/conformance/boot/internal/site"
	"topopatch/tests/conformance/internal/object"
)

// addLogin makes the Secret for a private registry, and returns its name.
func (c *cluster) addLogin(suffix, registry string) string {
	return c.addSecret(suffix, map[string]string{"ca.crt": string(c.PrivateCA.PEM), "username": site.Username, "password": site.Password(registry)})
}

func (c *cluster) awaitFailedPull(pod string) {
	c.await("a failed pull", func() error {
		if reason := c.kubectl("get", "pod", pod, "-o=jsonpath={..state.waiting.reason}"); reason != "ErrImagePull" && reason != "ImagePullBackOff" {
			return errors.New("the Pod waits for: " + reason)
		}
		return nil
	})
}

func TestAnAirGappedClusterPullsEverythingFromItsMirror(t *testing.T) {
	c := newCluster(t, "air-gapped", nil)
	c.SetInternet(site.Empty)
	c.addLogin("mirror", site.Mirror)
	c.boot(2)
	worker := c.node("md-0")
	c.expectServices(t, worker)

	c.startPod("absent", "registry.k8s.io/not-in-the-mirror:v1", worker)
	c.awaitFailedPull("absent")
	if requests, passwords := c.Heard("registry.k8s.io"); requests == 0 || len(passwords) > 0 {
		t.Errorf("the public registry had %d requests and the passwords %q, want some and none", requests, passwords)
	}

	// Neither other users of the node nor readers of its logs get the password.
	encoded := base64.StdEncoding.EncodeToString([]byte(site.Username + ":" + site.Password(site.Mirror)))
	if logs := run(t, worker, "journalctl; cat /var/log/cloud-init-output.log"); strings.Contains(logs, encoded) || strings.Contains(logs, "{{é}}") {
		t.Error("the node has logged the mirror's password")
	}
	search := "grep -rlsF " + encoded + " /etc || true"
	if run(t, worker, search) == "" {
		t.Error("root cannot find the login either")
	}
	expect(t, "what nobody can read", run(t, worker, "setpriv --reuid nobody --regid nogroup --clear-groups "+search), "")
}

// One cluster serves three purposes, since each takes minutes.
func TestBehindAProxyAClusterBootsFromAPrivateRegistryAndRollsAsDiffSays(t *testing.T) {
	c := newCluster(t, "cluster", nil)
	c.SetInternet(site.BehindProxy)
	login := object.Object{"secretRef": object.Object{"name": c.addLogin("private", site.Private)}}
	c.object.Set(clusterConfig+".proxy", object.Object{"https": site.ProxyURL, "additionalNo": []string{site.Private}})
	c.object.Set(clusterConfig+".kubernetesImageRepository", site.Private+"/kubernetes")
	c.object.Set(clusterConfig+".imageRegistries", object.List{{"url": "https://" + site.Private + "/kubernetes", "credentials": login}})
	c.boot(2)
	expect(t, "a private image's answer", c.runInPod("private", site.Private+"/kubernetes/base:v1", c.node("md-0"), "echo here"), "here")
	c.kubectl("delete", "pod", "private")

	c.expectRollAsPredicted(func() {
		c.object.Set(clusterConfig+".ntp.servers", []string{"time.example.com"})
	})
	if got := c.Proxied(); !slices.Equal(got, []string{"ghcr.io:443", "registry.k8s.io:443"}) {
		t.Errorf("the proxy was asked for %q, want only the public registries", got)
	}
}
