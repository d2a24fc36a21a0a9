package stage

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/harness"
)

const clientSecret = "apiserver-etcd-client"

// keyPair reads one of the Secrets in which etcdadm-controller keeps a certificate and its key.
func (s *Stage) keyPair(suffix string) (*corev1.Secret, tls.Certificate) {
	s.t.Helper()
	secret, key := &corev1.Secret{}, client.ObjectKey{Namespace: s.Name, Name: s.Cluster.Name() + "-" + suffix}
	s.must(harness.Server.Client.Get(s.t.Context(), key, secret))
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	s.must(err)
	return secret, pair
}

// ClientCertificate returns the PEM certificate with which a new API server would log in to etcd.
func (s *Stage) ClientCertificate() string {
	s.t.Helper()
	secret, _ := s.keyPair(clientSecret)
	return string(secret.Data["tls.crt"])
}

// ShortenClientCertificate signs that certificate again with less time left, and returns it.
func (s *Stage) ShortenClientCertificate(left time.Duration) string {
	s.t.Helper()
	_, ca := s.keyPair("managed-etcd")
	secret, pair := s.keyPair(clientSecret)
	pair.Leaf.NotAfter = time.Now().Add(left)
	raw, err := x509.CreateCertificate(rand.Reader, pair.Leaf, ca.Leaf, pair.Leaf.PublicKey, ca.PrivateKey)
	s.must(err)
	secret.Data["tls.crt"], err = cert.EncodeCertificates(&x509.Certificate{Raw: raw})
	s.must(err)
	s.must(harness.Server.Client.Update(s.t.Context(), secret))
	return string(secret.Data["tls.crt"])
}
