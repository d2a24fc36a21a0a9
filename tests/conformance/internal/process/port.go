package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
)

var portsGiven sync.Map

// FreePort returns a loopback port that nothing listens on and that no earlier call returned. It is
// below the kernel's ephemeral range, so no outgoing connection takes it while its server is down.
func FreePort() (int, error) {
	for {
		port := 20000 + rand.IntN(10000)
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return 0, err
		}
		return port, listener.Close()
	}
}
