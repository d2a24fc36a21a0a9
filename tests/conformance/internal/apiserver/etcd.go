package apiserver

import (
	"fmt"
	"net/http"
	"os/exec"

	"topopatch/tests/conformance/internal/process"
)

// StartEtcd runs binary as a one-member etcd and returns its client URL.
func StartEtcd(group *process.Group, binary string, extraArgs ...string) (string, error) {
	clientPort, err := process.FreePort()
	if err != nil {
		return "", err
	}
	peerPort, err := process.FreePort()
	if err != nil {
		return "", err
	}
	clientURL := fmt.Sprintf("http://127.0.0.1:%d", clientPort)
	peerURL := fmt.Sprintf("http://127.0.0.1:%d", peerPort)
	args := append([]string{
		"--data-dir=" + group.Path("etcd"),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
	}, extraArgs...)
	if _, err := group.Start("etcd", exec.Command(binary, args...)); err != nil {
		return "", err
	}
	return clientURL, group.WaitHTTP(http.DefaultClient, clientURL+"/health")
}
