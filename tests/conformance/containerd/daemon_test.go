package containerd

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"topopatch/tests/conformance/internal/process"
)

// privateConfig keeps containerd inside the node's folder.
const privateConfig = `version = 2
root = "%[1]s/var/lib/containerd"
state = "%[1]s/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri", "io.containerd.snapshotter.v1.aufs"]

[grpc]
address = "%[2]s"

[plugins."io.containerd.grpc.v1.cri"]
enable_cdi = false
cni.conf_dir = "%[1]s/etc/cni/net.d"
`

// runContainerd has systemctl control a real containerd, which gets env. It returns the address of
// the metrics, which a fragment that sorts after ours keeps on loopback.
func (n *node) runContainerd(env ...string) (metrics string) {
	n.t.Helper()
	port, err := process.FreePort()
	must(n.t, err)
	metrics = fmt.Sprintf("127.0.0.1:%d", port)
	n.write(fragments+"zz.toml", fmt.Sprintf("metrics.address = %[1]q\nplugins.'io.containerd.server.v1.metrics'.address = %[1]q\n", metrics))
	n.write(configFile, fmt.Sprintf(privateConfig, n.root, n.socket()))

	group := &process.Group{Dir: n.root}
	n.t.Cleanup(func() {
		if n.t.Failed() && len(group.Processes()) > 0 {
			n.t.Log(group.Processes()[0].Tail(15, "err"))
		}
		group.Stop()
		n.unmount()
	})
	containerd, ctr := tool(n.t, "containerd"), tool(n.t, "ctr")
	var running *exec.Cmd
	n.systemd = func(arguments string) (string, error) {
		switch {
		case arguments == "show --property MainPID containerd":
			return fmt.Sprintf("MainPID=%d", running.Process.Pid), nil
		case arguments == "restart containerd", arguments == "start containerd" && running == nil:
			group.Stop()
			running = exec.Command(containerd, "--config", n.root+configFile)
			running.Env = append([]string{"PATH=/usr/bin:/bin"}, env...)
			if _, err := group.Start("containerd", running); err != nil {
				return "", err
			}
			// As for a unit of type notify.
			return "", group.Wait(time.Minute, func(ctx context.Context) error {
				return exec.CommandContext(ctx, ctr, "--address", n.socket(), "--connect-timeout", "1s", "version").Run()
			})
		}
		return "", nil
	}
	return metrics
}

// pull asks for an image as the kubelet does.
func (n *node) pull(image string) error { return n.pullAs(image, nil) }

// pullAs does so with a login from a credential provider or a Pod's Secret.
func (n *node) pullAs(image string, login *cri.AuthConfig) error {
	n.t.Helper()
	connection, err := grpc.NewClient("unix://"+n.socket(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(n.t, err)
	defer connection.Close()
	images := cri.NewImageServiceClient(connection)
	must(n.t, new(process.Group).Wait(time.Minute, func(ctx context.Context) error {
		_, err := images.ListImages(ctx, &cri.ListImagesRequest{})
		return err
	}))
	_, err = images.PullImage(n.t.Context(), &cri.PullImageRequest{Image: &cri.ImageSpec{Image: image}, Auth: login})
	return err
}

// unmount removes the mounts that containerd 2 leaves to its garbage collector.
func (n *node) unmount() {
	mounts, err := os.ReadFile("/proc/self/mounts")
	must(n.t, err)
	for line := range strings.Lines(string(mounts)) {
		if path := strings.Fields(line)[1]; strings.HasPrefix(path, n.root+"/") {
			must(n.t, syscall.Unmount(path, syscall.MNT_DETACH))
		}
	}
}
