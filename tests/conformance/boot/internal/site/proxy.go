package site

import (
	"io"
	"net"
	"net/http"
	"slices"
)

const proxyPort = "3128"

// ProxyURL is a proxy that leads to the public registries, and to nothing inside the site.
const ProxyURL = "http://" + Gateway + ":" + proxyPort

// Proxied returns each address that the proxy has been asked for, once.
func (s *Site) Proxied() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(s.proxied)))
}

func (s *Site) proxy(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	s.proxied = append(s.proxied, request.Host)
	s.mu.Unlock()
	if request.Method != http.MethodConnect || !slices.Contains(publicRegistries, request.URL.Hostname()) {
		http.Error(w, "no route", http.StatusBadGateway)
		return
	}
	registry, err := net.Dial("tcp", Gateway+":443")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer registry.Close()
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	// Either side hanging up ends both copies, and is no error of ours.
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer registry.Close()
		_, _ = io.Copy(registry, caller)
	}()
	_, _ = io.Copy(caller, registry)
}
