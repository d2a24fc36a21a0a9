package apiserver

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"

	"topopatch/tests/conformance/internal/process"
)

// startEtcd starts a one-member etcd and returns its client URL.
func startEtcd(group *process.Group, binaries string) (string, error) {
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
	_, err = group.Start("etcd", exec.Command(filepath.Join(binaries, "etcd"),
		"--data-dir="+group.Path("etcd"),
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
	))
	if err != nil {
		return "", err
	}
	return clientURL, group.WaitHTTP(http.DefaultClient, clientURL+"/health")
}
