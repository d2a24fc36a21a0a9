package site

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// The private registries, which need a login. Like most, they take it only in exchange for a token.
const (
	Mirror  = "registry.example.com"
	Private = "private.example.com"
	// Username is the same for both, and Password tells them apart.
	Username = "robot"
)

var publicRegistries = []string{"registry.k8s.io", "ghcr.io"}

// Password returns that of a private registry. It has all that a shell, TOML or JSON would misread.
func Password(registry string) string { return `a"b\n: $HOME 'c' %s {{é}} & ` + registry }

// Internet is how nodes reach the public registries.
type Internet int

const (
	// Open registries serve every image to everyone.
	Open Internet = iota
	// BehindProxy registries answer only the site's proxy.
	BehindProxy
	// Empty registries have no image, and ask each caller to log in.
	Empty
)

// Registries serves all of them, by the name that a caller asks for.
type Registries struct {
	images *images

	mu       sync.Mutex
	internet Internet
	logins   map[string][]string
	requests map[string]int
}

func (s *Site) serveRegistries() {
	all, err := loadImages()
	s.must(err)
	s.Registries = &Registries{images: all, logins: map[string][]string{}, requests: map[string]int{}}
	certificates := []tls.Certificate{s.publicCA.keyPair(publicRegistries...), s.PrivateCA.keyPair(Mirror, Private)}
	s.serve("443", &http.Server{Handler: http.HandlerFunc(s.Registries.answer), TLSConfig: &tls.Config{Certificates: certificates}})
}

// SetInternet changes what the public registries do. They start as Open.
func (r *Registries) SetInternet(internet Internet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.internet = internet
}

// Heard returns how many requests a registry has had, and each password that it was sent.
func (r *Registries) Heard(registry string) (requests int, passwords []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[registry], slices.Compact(slices.Sorted(slices.Values(r.logins[registry])))
}

func (r *Registries) answer(w http.ResponseWriter, request *http.Request) {
	host := request.Host
	username, password, hasLogin := request.BasicAuth()
	if request.Method == http.MethodPost {
		username, password, hasLogin = request.FormValue("username"), request.FormValue("password"), true
	}
	r.mu.Lock()
	internet := r.internet
	r.requests[host]++
	if hasLogin {
		r.logins[host] = append(r.logins[host], password)
	}
	r.mu.Unlock()

	isPublic, token := slices.Contains(publicRegistries, host), "token-of-"+host
	switch {
	case isPublic && internet == BehindProxy && !strings.HasPrefix(request.RemoteAddr, Gateway+":"):
		http.Error(w, "use the proxy", http.StatusForbidden)
	case isPublic && internet != Empty, !isPublic && request.Header.Get("Authorization") == "Bearer "+token:
		r.images.ServeHTTP(w, request)
	case !isPublic && request.URL.Path == "/token" && username == Username && password == Password(host):
		fmt.Fprintf(w, `{"token": %q, "access_token": %[1]q}`, token)
	default:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service=%[1]q`, host))
		w.WriteHeader(http.StatusUnauthorized)
	}
}
