package site

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"path"
	"sync/atomic"
)

// The read-only account in Prism Central, which is the only one that a cluster may use.
const (
	prismHost      = "prism.example.com"
	ViewerUsername = "viewer"
	ViewerPassword = "made-up-for-the-ccm"
)

// servePrism tells the stand-in for the cloud controller manager about machines. Its first
// connection goes to an impostor, and the test fails if that is sent the password.
func (s *Site) servePrism() {
	genuine, forged := s.PrivateCA.keyPair(prismHost), NewAuthority(s.t).keyPair(prismHost)
	var hasBeenCalled atomic.Bool
	// Only the impostor speaks TLS 1.2, which is how a request shows whom it reached.
	choose := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if !hasBeenCalled.Swap(true) {
			return &tls.Config{Certificates: []tls.Certificate{forged}, MaxVersion: tls.VersionTLS12}, nil
		}
		return &tls.Config{Certificates: []tls.Certificate{genuine}, MinVersion: tls.VersionTLS13}, nil
	}
	answer := func(w http.ResponseWriter, request *http.Request) {
		if request.TLS.Version == tls.VersionTLS12 {
			s.t.Error("the cloud controller manager sent its password to a server with a forged certificate")
		}
		username, password, _ := request.BasicAuth()
		node := s.Node(path.Base(request.URL.Path))
		if username != ViewerUsername || password != ViewerPassword || node == nil {
			http.Error(w, "wrong login or unknown machine", http.StatusForbidden)
			return
		}
		_ = json.NewEncoder(w).Encode(node) // The caller tries again.
	}
	s.serve("9440", &http.Server{Handler: http.HandlerFunc(answer), TLSConfig: &tls.Config{GetConfigForClient: choose}})
}
