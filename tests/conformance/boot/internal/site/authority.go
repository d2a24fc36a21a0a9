package site

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Authority is a certificate authority.
type Authority struct {
	// PEM is its own certificate.
	PEM []byte

	t           *testing.T
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes one that nobody trusts yet.
func NewAuthority(t *testing.T) *Authority {
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: rand.Text()}, key)
	if err := errors.Join(keyErr, err); err != nil {
		t.Fatal(err)
	}
	return &Authority{asPEM(certificate.Raw), t, certificate, key}
}

// Issue returns a certificate for either end of a connection at the Gateway, and its key, as PEM.
func (a *Authority) Issue(names ...string) (certificate, key []byte) {
	private, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	raw, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "site"},
		DNSNames:    names,
		IPAddresses: []net.IP{net.ParseIP(Gateway)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, a.certificate, private.Public(), a.key)
	key, encodingErr := keyutil.MarshalPrivateKeyToPEM(private)
	if err := errors.Join(keyErr, err, encodingErr); err != nil {
		a.t.Fatal(err)
	}
	return asPEM(raw), key
}

func (a *Authority) keyPair(names ...string) tls.Certificate {
	pair, err := tls.X509KeyPair(a.Issue(names...))
	if err != nil {
		a.t.Fatal(err)
	}
	return pair
}

func asPEM(certificate []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate})
}
