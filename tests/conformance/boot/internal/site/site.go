// Package site is a made-up data centre in the test's own network namespace: one subnet, its
// registries and Prism Central, and a stand-in for the Nutanix provider that boots a real node for
// each NutanixMachine. tests/boot/run prepares what it needs.
package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/process"
)

const (
	subnet = "198.51.100."
	// Gateway is the test's own address, at which all of the site's services listen.
	Gateway = subnet + "1"
	// Endpoint is free for a control plane's virtual IP.
	Endpoint = subnet + "2"
	// firstNode is the last number of the first node's address.
	firstNode = 10
	bridge    = "site"
)

// Site serves the machines of one namespace. Its services have fixed addresses, so only one test at
// a time can have a Site.
type Site struct {
	*Registries
	// PrivateCA signs the certificates of Prism Central and the private registries. No node image trusts it.
	PrivateCA *Authority

	t         *testing.T
	namespace string
	publicCA  *Authority
	group     *process.Group
	running   sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]*Node
	// started counts every node that there has been.
	started int
	proxied []string
}

// Prepare makes the subnet. It refuses a network namespace that leads anywhere.
func Prepare() error {
	routes, err := command("ip", "route")
	if os.Getenv("BOOT_CGROUPS") == "" || err != nil || routes != "" {
		return fmt.Errorf("this network has the routes %q (%v): use tests/boot/run", routes, err)
	}
	return errors.Join(
		ip("link add %s type bridge", bridge),
		ip("address add %s/24 dev %s", Gateway, bridge),
		ip("link set %s up", bridge),
		// It routes between the nodes' ranges for Pods.
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
		os.WriteFile("/proc/sys/net/bridge/bridge-nf-call-iptables", []byte("0"), 0),
	)
}

// Start serves until the test ends. If that fails, each node's logs are kept beside the servers'.
func Start(t *testing.T, namespace string) *Site {
	t.Helper()
	s := &Site{t: t, namespace: namespace, group: &process.Group{Dir: harness.Kept(namespace)}, nodes: map[string]*Node{}}
	s.must(os.Mkdir(s.group.Dir, 0o700))
	s.publicCA, s.PrivateCA = NewAuthority(t), NewAuthority(t)
	s.serveRegistries()
	s.servePrism()
	s.serve(proxyPort, &http.Server{Handler: http.HandlerFunc(s.proxy)})

	ctx, cancel := context.WithCancel(context.Background())
	s.running.Go(func() { s.provide(ctx) })
	t.Cleanup(func() {
		cancel()
		s.running.Wait()
		for _, node := range s.Nodes() {
			if t.Failed() {
				node.keepLogs()
			}
			s.PowerOff(node)
		}
		s.group.Stop()
		// The next test's endpoint is on another machine.
		s.must(ip("neighbour flush dev %s", bridge))
	})
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Site) serve(port string, server *http.Server) {
	listener, err := net.Listen("tcp", net.JoinHostPort(Gateway, port))
	s.must(err)
	server.ErrorLog = log.New(io.Discard, "", 0)
	s.t.Cleanup(func() { server.Close() })
	if server.TLSConfig == nil {
		go server.Serve(listener)
	} else {
		go server.ServeTLS(listener, "", "")
	}
}

func command(name string, args ...string) (string, error) {
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %.200q: %w\n%s", name, args, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func ip(format string, args ...any) error {
	_, err := command("ip", strings.Fields(fmt.Sprintf(format, args...))...)
	return err
}
