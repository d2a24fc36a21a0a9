package containerd

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/process"
)

func TestImagesComeFromTheMirrorAndElseFromTheirRegistry(t *testing.T) {
	t.Parallel()
	mirror := newRegistry(t, false, "cache/app", "cache/private", "cache/bypassed", "direct")
	public := newRegistry(t, false)
	private := newRegistry(t, false, "private", "uncached")
	n := newNode(t, "kubeadm",
		fmt.Sprintf("{globalImageRegistryMirror: %s, imageRegistries: [%s]}", mirror.entry("/cache", "mirror"), private.entry("", "private")),
		secrets{"mirror": {"ca.crt": mirror.ca}, "private": {"ca.crt": private.ca}})
	metrics := n.runContainerd()
	n.mustJoin()
	must(t, new(process.Group).WaitHTTP(http.DefaultClient, "http://"+metrics+"/v1/metrics"))

	expectSource := func(image string, source *registry) {
		t.Helper()
		mirror.served.Store(0)
		private.served.Store(0)
		must(t, n.pull(image+":v1"))
		if all := mirror.served.Load() + private.served.Load(); all == 0 || source.served.Load() != all {
			t.Errorf("%s: the mirror served %d requests and the private registry %d", image, mirror.served.Load(), private.served.Load())
		}
	}
	expectSource(public.host+"/app", mirror)
	expectSource(mirror.host+"/direct", mirror)
	expectSource(private.host+"/private", mirror)
	expectSource(private.host+"/uncached", private)

	// This is why each host with a CA gets a hosts.toml: its folder hides _default.
	must(t, os.Remove(n.root+certs+"/"+private.host+"/hosts.toml"))
	mirror.served.Store(0)
	if err := n.pull(private.host + "/bypassed:v1"); mirror.served.Load() > 0 {
		t.Errorf("the mirror was used after all, and the error is %v", err)
	}
}

func TestAMirrorUnderAnotherCAIsNotTrusted(t *testing.T) {
	t.Parallel()
	mirror, public := newRegistry(t, false, "app"), newRegistry(t, false)
	n := newNode(t, "kubeadm", "{globalImageRegistryMirror: "+mirror.entry("", "mirror")+"}", secrets{"mirror": {"ca.crt": public.ca}})
	n.runContainerd()
	n.mustJoin()

	if err := n.pull(public.host + "/app:v1"); err == nil || mirror.served.Load() > 0 {
		t.Errorf("the mirror served %d requests, and the error is %v", mirror.served.Load(), err)
	}
	harness.Contains(t, n.read("/containerd.log"), "x509")
}
