package site

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// StartEtcd runs an etcd that Cluster API knows nothing about, and returns its URL. It takes the
// clients that PrivateCA has signed.
func (s *Site) StartEtcd() string {
	const url = "https://" + Gateway + ":2379"
	certificate, key := s.PrivateCA.Issue()
	write := func(name string, content []byte) error { return os.WriteFile(s.group.Path(name), content, 0o600) }
	s.must(errors.Join(write("ca.crt", s.PrivateCA.PEM), write("etcd.crt", certificate), write("etcd.key", key)))
	cmd := exec.Command(filepath.Join(os.Getenv("BOOT_DIR"), "bin/etcd"),
		"--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--client-cert-auth", "--trusted-ca-file=ca.crt", "--cert-file=etcd.crt", "--key-file=etcd.key")
	cmd.Dir = s.group.Dir
	_, err := s.group.Start("etcd", cmd)
	s.must(err)
	return url
}
