package apiserver

import (
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
)

// Certificate is a serving certificate for 127.0.0.1.
type Certificate struct {
	// Dir holds the two files as tls.crt and tls.key.
	Dir, CertFile, KeyFile string
	// CABundle is the PEM that a client must trust.
	CABundle []byte
}

// NewCertificate writes a fresh certificate and its key into dir.
func NewCertificate(dir string) (Certificate, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return Certificate{}, err
	}
	c := Certificate{
		Dir:      dir,
		CertFile: filepath.Join(dir, "tls.crt"),
		KeyFile:  filepath.Join(dir, "tls.key"),
		CABundle: chain,
	}
	return c, errors.Join(os.WriteFile(c.CertFile, chain, 0o600), os.WriteFile(c.KeyFile, key, 0o600))
}
