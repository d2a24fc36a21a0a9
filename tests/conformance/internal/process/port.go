package process

import (
	"net"
	"sync"
)

var portsGiven sync.Map

// FreePort returns a loopback port that nothing listens on and that no earlier call returned.
func FreePort() (int, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return 0, err
		}
		if _, given := portsGiven.LoadOrStore(port, true); !given {
			return port, nil
		}
	}
}
