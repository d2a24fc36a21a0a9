// Package apiserver runs a real etcd and kube-apiserver on loopback.
//
// It stands in for controller-runtime's envtest, whose servers keep running when a test is killed.
package apiserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/process"
)

// Server is a running API server. Config, Client and Kubeconfig act as its administrator.
type Server struct {
	Config      *rest.Config
	Client      client.Client
	Kubeconfig  string
	EtcdURL     string
	Certificate Certificate

	group   *process.Group
	command []string
	process *process.Process
}

// Start runs the etcd and kube-apiserver in the folder binaries, and waits until they are ready.
// A group can hold one such pair.
func Start(group *process.Group, binaries string, extraArgs ...string) (*Server, error) {
	etcdURL, err := StartEtcd(group, filepath.Join(binaries, "etcd"))
	if err != nil {
		return nil, err
	}
	return StartOn(group, binaries, etcdURL, extraArgs...)
}

// StartOn runs only the kube-apiserver, against an etcd that is already there.
func StartOn(group *process.Group, binaries, etcdURL string, extraArgs ...string) (*Server, error) {
	certificate, err := NewCertificate(group.Dir)
	if err != nil {
		return nil, err
	}
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	token, tokenFile := rand.Text(), group.Path("tokens.csv")
	if err := os.WriteFile(tokenFile, []byte(token+",admin,admin,system:masters\n"), 0o600); err != nil {
		return nil, err
	}

	url := fmt.Sprintf("https://127.0.0.1:%d", port)
	args := append([]string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		// The kubernetes Service may not have a loopback endpoint.
		"--endpoint-reconciler-type=none",
		fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + certificate.CertFile,
		"--tls-private-key-file=" + certificate.KeyFile,
		"--token-auth-file=" + tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=" + url,
		"--service-account-key-file=" + certificate.KeyFile,
		"--service-account-signing-key-file=" + certificate.KeyFile,
		"--service-cluster-ip-range=10.0.0.0/24",
		// No controller manager runs to give each namespace its default ServiceAccount.
		"--disable-admission-plugins=ServiceAccount",
		"--allow-privileged",
	}, extraArgs...)

	server := &Server{
		Config: &rest.Config{
			Host:            url,
			BearerToken:     token,
			TLSClientConfig: rest.TLSClientConfig{CAData: certificate.CABundle},
			QPS:             -1,
		},
		Kubeconfig:  group.Path("kubeconfig"),
		EtcdURL:     etcdURL,
		Certificate: certificate,
		group:       group,
		command:     append([]string{filepath.Join(binaries, "kube-apiserver")}, args...),
	}
	if err := server.Resume(); err != nil {
		return nil, err
	}
	if server.Client, err = client.New(server.Config, client.Options{}); err != nil {
		return nil, err
	}
	return server, WriteKubeconfig(server.Config, server.Kubeconfig)
}

// CollectGarbage starts Kubernetes' garbage collector, which takes half a minute to notice a kind
// that is installed after it.
func (s *Server) CollectGarbage() error {
	_, err := s.group.Start("garbage-collector", exec.Command(
		filepath.Join(filepath.Dir(s.command[0]), "kube-controller-manager"),
		"--kubeconfig="+s.Kubeconfig,
		"--controllers=garbage-collector-controller",
		"--leader-elect=false",
		"--secure-port=0",
	))
	return err
}

// Kill ends kube-apiserver, and leaves etcd running.
func (s *Server) Kill() { s.process.Stop() }

// Resume starts kube-apiserver at the same address, and waits until it is ready.
func (s *Server) Resume() error {
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	if s.process, err = s.group.Start("kube-apiserver", exec.Command(s.command[0], s.command[1:]...)); err != nil {
		return err
	}
	return s.group.WaitHTTP(httpClient, s.Config.Host+"/readyz")
}

// WriteAccountKubeconfig writes a file that gives what a Pod gets: a ServiceAccount's token, and its
// namespace.
func (s *Server) WriteAccountKubeconfig(ctx context.Context, namespace, name, path string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	token := &authenticationv1.TokenRequest{}
	if err := s.Client.SubResource("token").Create(ctx, account, token); err != nil {
		return err
	}
	config := rest.CopyConfig(s.Config)
	config.BearerToken = token.Status.Token
	return writeKubeconfig(config, namespace, path)
}

// WriteKubeconfig writes a file with the address, CA and token of config.
func WriteKubeconfig(config *rest.Config, path string) error {
	return writeKubeconfig(config, "", path)
}

func writeKubeconfig(config *rest.Config, namespace, path string) error {
	const name = "conformance"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}
