// Package prism is a fake Prism Central on loopback. It serves made-up entities over the parts of the
// v4 and v3 APIs that `topopatch preflight` and the Nutanix provider (CAPX) use, and creates no VM.
package prism

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"time"
)

// The logins that the server accepts.
const (
	Username = "provisioner"
	Password = "made-up-prism-password"
	APIKey   = "made-up-prism-key"
)

const keyHeader = "X-Ntnx-Api-Key"

var session = http.Cookie{Name: "NTNX_IAM_SESSION", Value: "made-up-session"}

// ErrorMarker is in the body of every error, so that a test can tell whether a client prints bodies.
const ErrorMarker = "words-of-the-fake-prism-central"

// Config is what a server holds and how it behaves.
type Config struct {
	Inventory Inventory
	// IgnoreCase makes `eq` in a filter ignore case. OData's does not, and a real Prism Central's has
	// not been observed.
	IgnoreCase bool
	// Delay, if set, returns how long the answer to a request waits.
	Delay func(Request) time.Duration
	// Fail, if set, returns the error status for a request with a good login, or 0 to answer it.
	Fail func(Request) int
}

// Request is the record of one request.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         string
	// Repeats counts the earlier requests with the same method, path, query and body.
	Repeats int
}

// Server is a running fake.
type Server struct {
	Host string
	Port int
	// Certificate is the PEM of the server's only certificate, which is a self-signed CA.
	Certificate string

	listener *httptest.Server

	mutex    sync.Mutex
	config   Config
	requests []Request
}

// Start serves a copy of the configuration's inventory on a free port.
func Start(config Config) (*Server, error) {
	certificate, err := served()
	if err != nil {
		return nil, err
	}
	config.Inventory = config.Inventory.clone()
	s := &Server{Certificate: encode(certificate), config: config}
	s.listener = httptest.NewUnstartedServer(s.guard(s.routes()))
	s.listener.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	// A client that refuses the certificate is no fault of the server.
	s.listener.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.listener.StartTLS()
	address := s.listener.Listener.Addr().(*net.TCPAddr)
	s.Host, s.Port = address.IP.String(), address.Port
	return s, nil
}

// Address returns the host and port.
func (s *Server) Address() string { return s.listener.Listener.Addr().String() }

// Close stops the server, and abandons the answers that are being delayed.
func (s *Server) Close() {
	s.listener.CloseClientConnections()
	s.listener.Close()
}

// Requests returns every request so far in order, including those that were refused.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// guard records each request, and applies the delay, the login and the configured failures.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client has gone.
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		request := s.record(Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Body: string(body)})
		if s.config.Delay != nil {
			select {
			case <-time.After(s.config.Delay(request)):
			case <-r.Context().Done():
				return
			}
		}
		if !isLoggedIn(r) {
			// A real 401 need not be JSON.
			http.Error(w, "Authentication required: "+ErrorMarker, http.StatusUnauthorized)
			return
		}
		if s.config.Fail != nil {
			if status := s.config.Fail(request); status != 0 {
				refuse(w, r, status, http.StatusText(status))
				return
			}
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		next.ServeHTTP(w, r)
	})
}

func isLoggedIn(r *http.Request) bool {
	username, password, _ := r.BasicAuth()
	cookie, err := r.Cookie(session.Name)
	return username == Username && password == Password || r.Header.Get(keyHeader) == APIKey || err == nil && cookie.Value == session.Value
}

func (s *Server) record(request Request) Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, earlier := range s.requests {
		if earlier.String() == request.String() {
			request.Repeats++
		}
	}
	s.requests = append(s.requests, request)
	return request
}

func (r Request) String() string {
	return r.Method + " " + r.Path + "?" + r.Query.Encode() + " " + r.Body
}
