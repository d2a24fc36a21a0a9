package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"

	"topopatch/tests/conformance/internal/apiserver"
)

// Repository serves charts over HTTPS on loopback. Every folder below its URL has all of them.
type Repository struct {
	URL string

	mu       sync.Mutex
	entries  map[string][]map[string]any
	archives map[string][]byte
}

// NewRepository serves until the process ends.
func NewRepository(certificate apiserver.Certificate) (*Repository, error) {
	pair, err := tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile)
	if err != nil {
		return nil, err
	}
	r := &Repository{entries: map[string][]map[string]any{}, archives: map[string][]byte{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	r.URL = server.URL
	return r, nil
}

// ArchiveName is what `helm package` calls a chart's file.
func ArchiveName(name, version string) string { return name + "-" + version + ".tgz" }

// AddArchive adds a packaged chart.
func (r *Repository) AddArchive(name, version string, archive []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := ArchiveName(name, version)
	r.archives[file] = archive
	r.entries[name] = append(r.entries[name], map[string]any{"apiVersion": "v2", "name": name, "version": version, "urls": []string{file}})
}

// Add adds a chart with one template.
func (r *Repository) Add(name, version, template string) error {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for file, content := range map[string]string{
		"Chart.yaml":             fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version),
		"templates/objects.yaml": template,
	} {
		if err := archive.WriteHeader(&tar.Header{Name: name + "/" + file, Mode: 0o644, Size: int64(len(content))}); err != nil {
			return err
		}
		if _, err := archive.Write([]byte(content)); err != nil {
			return err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	r.AddArchive(name, version, packed.Bytes())
	return err
}

func (r *Repository) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if file := path.Base(request.URL.Path); file == "index.yaml" {
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "entries": r.entries})
	} else if archive, found := r.archives[file]; found {
		_, _ = w.Write(archive)
	} else {
		http.NotFound(w, request)
	}
}
