package nodes

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var dumpedVariable = regexp.MustCompile(`(?m)^\t+Environment: (\w+)=(.*)$`)

// environment returns the variables that systemd gives a service with the drop-ins below root. It
// fails on any complaint, since systemd skips a line that it cannot read and still exits with 0.
func environment(t *testing.T, root, service string) map[string]string {
	t.Helper()
	unit := filepath.Join(root, "etc/systemd/system", service+".service")
	write(t, unit, "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/true\n")
	verify := func(level string) []byte {
		cmd := exec.Command("systemd-analyze", "verify", unit)
		cmd.Env = append(os.Environ(), "SYSTEMD_LOG_LEVEL="+level, "SYSTEMD_UNIT_PATH="+filepath.Dir(unit))
		said, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, said)
		}
		return said
	}
	if complaints := verify("info"); len(complaints) > 0 {
		t.Fatalf("systemd-analyze verify: %s", complaints)
	}
	variables := map[string]string{}
	for _, match := range dumpedVariable.FindAllSubmatch(verify("debug"), -1) {
		variables[string(match[1])] = string(match[2])
	}
	return variables
}

func TestSystemdReadsTheProxyAsItWasWritten(t *testing.T) {
	t.Parallel()
	const (
		http   = `http://proxy.example.com:3128`
		https  = `http://me:p%40ss;'$HOME'%5C%22@proxy.example.com:3129`
		direct = "localhost,127.0.0.1,10.1.0.0/16,10.1.0.0-10.1.255.255,kubernetes,kubernetes.default," +
			".svc,.svc.cluster.local,.svc.cluster.local.,.example.com"
	)
	want := map[string]string{
		"HTTP_PROXY": http, "http_proxy": http,
		"HTTPS_PROXY": https, "https_proxy": https,
		"NO_PROXY": direct, "no_proxy": direct,
	}
	root := worker(t).root
	for _, service := range []string{"containerd", "kubelet"} {
		if diff := cmp.Diff(want, environment(t, root, service)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", service, diff)
		}
	}
}
