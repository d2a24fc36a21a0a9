package site

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"topopatch/tests/conformance/internal/object"
)

const mediaType = "application/vnd.oci.image."

// entrypoints has those of the images whose Pods give no command.
var entrypoints = map[string][]string{
	"controller": {"ccm"},
	"coredns":    {"coredns"},
	"kube-vip":   {"kube-vip"},
	"pause":      {"catatonit", "-P"},
}

// images holds one image for each layer that tests/boot/run built, on top of the base layer. An
// image goes by the last part of a repository's name, and has every tag.
type images struct {
	manifests map[string]string
	// documents and layers are by digest. A layer is the path of its file.
	documents, layers map[string]string
}

var loadImages = sync.OnceValues(func() (*images, error) {
	all := &images{map[string]string{}, map[string]string{}, map[string]string{}}
	folder := filepath.Join(os.Getenv("BOOT_DIR"), "layers")
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	layers := map[string]object.Object{}
	for _, file := range files {
		if layers[strings.TrimSuffix(file.Name(), ".tar")], err = all.addLayer(filepath.Join(folder, file.Name())); err != nil {
			return nil, err
		}
	}
	for name, own := range layers {
		config := all.addDocument("config", object.Object{
			"os": "linux", "architecture": runtime.GOARCH,
			"config": object.Object{"Entrypoint": entrypoints[name], "Env": []string{"PATH=/usr/local/bin:/usr/sbin:/bin"}},
			"rootfs": object.Object{"type": "layers", "diff_ids": []any{layers["base"]["digest"], own["digest"]}},
		})
		manifest := all.addDocument("manifest", object.Object{
			"schemaVersion": 2, "mediaType": mediaType + "manifest.v1+json",
			"config": config, "layers": object.List{layers["base"], own},
		})
		all.manifests[name] = manifest.Text("digest")
	}
	return all, nil
})

func (all *images) addLayer(path string) (object.Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	digest := fmt.Sprintf("sha256:%x", hash.Sum(nil))
	all.layers[digest] = path
	return object.Object{"mediaType": mediaType + "layer.v1.tar", "digest": digest, "size": size}, err
}

func (all *images) addDocument(kind string, document object.Object) object.Object {
	text, _ := json.Marshal(document) // It holds only what JSON can.
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(text))
	all.documents[digest] = string(text)
	return object.Object{"mediaType": mediaType + kind + ".v1+json", "digest": digest, "size": len(text)}
}

// ServeHTTP answers /v2/REPOSITORY/manifests/REFERENCE and /v2/REPOSITORY/blobs/DIGEST.
func (all *images) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	parent, digest := path.Split(request.URL.Path)
	if repository, isManifest := strings.CutSuffix(parent, "/manifests/"); isManifest {
		digest = all.manifests[path.Base(repository)]
		w.Header().Set("Content-Type", mediaType+"manifest.v1+json")
	}
	w.Header().Set("Docker-Content-Digest", digest)
	if document, found := all.documents[digest]; found {
		http.ServeContent(w, request, "", time.Time{}, strings.NewReader(document))
	} else if layer, found := all.layers[digest]; found {
		http.ServeFile(w, request, layer)
	} else {
		http.NotFound(w, request)
	}
}
