package prism

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// Every server of a process has the same certificate. CAPX's clients for the v3 API share one TLS
// configuration, so they all trust only the bundle of the Cluster that CAPX saw last.
var served = sync.OnceValues(selfSigned)

// OtherCertificate returns the PEM of a certificate that is like the servers' in all but its key and
// serial number.
func OtherCertificate() (string, error) {
	certificate, err := selfSigned()
	if err != nil {
		return "", err
	}
	return encode(certificate), nil
}

func encode(certificate tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
}

// selfSigned returns a certificate for 127.0.0.1. It says CA:TRUE although it is served as
// the leaf, as Prism Central's default certificate is reported to do.
func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Fake Prism Central"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
