package recovery

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"topopatch/tests/conformance/internal/harness"
)

var printedError = regexp.MustCompile(`error\[([a-z0-9-]+)\]`)

// expectErrors checks that a command has printed errors with exactly these codes.
func (p *procedure) expectErrors(printed string, want ...string) {
	p.t.Helper()
	codes := map[string]bool{}
	for _, match := range printedError.FindAllStringSubmatch(printed, -1) {
		codes[match[1]] = true
	}
	if got := slices.Sorted(maps.Keys(codes)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		p.t.Errorf("got the errors %q, want %q:\n%s", got, want, printed)
	}
}

// backUpKey checks that the new backup has the key, and no owner for a garbage collector to miss.
func (p *procedure) backUpKey(s stored, want string) {
	p.use(s.ns)
	p.run(0, "kubectl get secret demo-encryption-config -o yaml >demo-key.yaml")
	backup := harness.Parse(p.t, p.read("demo-key.yaml"))[0]
	check(p.t, hasNoOwner(backup))
	if backup.Text("data.config") != want {
		p.t.Error("the backup has another key")
	}
}

// validate checks that the command finds the logins that are now refused, and passes a sound Cluster.
func (p *procedure) validate(overHTTP, inUserData, sound stored) {
	const command = "kubectl get cluster-api -o yaml | topopatch validate -f -"
	p.use(overHTTP.ns)
	p.expectErrors(p.run(1, command), "login-over-http")
	p.use(inUserData.ns)
	p.expectErrors(p.run(1, command), "login-in-user-data")
	p.use(sound.ns)
	p.run(0, command)
}

// moveToVersion2 moves a Cluster from the release's class to the shipped class, and keeps its machines.
func (p *procedure) moveToVersion2(s stored) {
	const class = "topopatch-nutanix-v2"
	p.use(s.ns)
	p.copyIn(filepath.Join(harness.Root(), "clusterclass"), "clusterclass")
	p.run(0, "kubectl apply -f clusterclass/nutanix")
	p.run(0, "kubectl wait --for=condition=VariablesReady --timeout=5m clusterclass/"+class)

	const preview = "topopatch diff --from-cluster --to cluster.yaml --fail-on roll"
	save := func() {
		manifest, err := yaml.Marshal(s.cluster)
		check(p.t, err)
		p.write("cluster.yaml", string(manifest))
	}
	s.cluster.Set("metadata.namespace", s.ns.Name)
	s.cluster.Set("spec.topology.classRef.name", class)
	save()
	p.expectErrors(p.run(1, preview), "ccm-missing")
	withCCM(s.ns, s.cluster)
	save()
	// The edit now has no error, and fails only because it would replace machines.
	p.expectErrors(p.run(1, preview))

	p.run(0, "topopatch pin --from-cluster --to cluster.yaml --write")
	p.run(0, preview+" && kubectl apply -f cluster.yaml")
	after := s.ns.Reconciled(s.cluster)
	harness.Equal(p.t, after.Cluster, "spec.topology.classRef.name", class)
	harness.ExpectRolled(p.t, s.before, after)
	s.ns.HasCondition(s.cluster, "RolloutHeld", "PinsHeld")
	harness.Contains(p.t, p.run(0, "topopatch rollout status"), "md-0", "held")
}

// updateGoldenFiles takes the release's examples for a user's test suites, and adds a case with the CCM.
func (p *procedure) updateGoldenFiles() {
	const ccmCase, etcdCase = "examples/nutanix/ccm.yaml", "examples/nutanix/managed-etcd.yaml"
	released := os.Getenv("TOPOPATCH_RELEASED")
	p.dir = p.t.TempDir()
	for _, folder := range []string{"clusterclass", "examples"} {
		p.copyIn(filepath.Join(released, folder), folder)
	}
	uncomment := strings.NewReplacer("# addons:", "addons:", "#   ccm:", "  ccm:")
	p.write(ccmCase, uncomment.Replace(p.read("examples/nutanix/cluster.yaml")))
	record := exec.CommandContext(p.t.Context(), filepath.Join(released, "topopatch"), "test", "--update", filepath.Join(p.dir, ccmCase))
	if printed, err := record.CombinedOutput(); err != nil {
		p.t.Fatalf("the release did not record %s: %v\n%s", ccmCase, err, printed)
	}
	before := p.expectedObjects()

	p.expectErrors(p.run(1, "topopatch test"), "etcd-too-old")
	p.write(etcdCase, strings.ReplaceAll(p.read(etcdCase), "3.5.21", "3.5.24"))
	p.run(0, "topopatch test --update")
	p.run(0, "topopatch test")

	after := p.expectedObjects()
	for name, was := range before {
		is, exists := after[name]
		if mustChange := name == ccmCase || name == etcdCase; !exists || (is != was) != mustChange {
			p.t.Errorf("the expected objects of %s: exist %t, changed %t", name, exists, is != was)
		}
	}
	harness.Contains(p.t, after[ccmCase], "topopatch.io/cluster-name")
}

// expectedObjects returns the content of each golden file, by the path of its case.
func (p *procedure) expectedObjects() map[string]string {
	const suffix = ".expected-objects"
	paths, err := filepath.Glob(filepath.Join(p.dir, "examples", "*", "*"+suffix))
	check(p.t, err)
	files := map[string]string{}
	for _, path := range paths {
		name, err := filepath.Rel(p.dir, path)
		check(p.t, err)
		files[strings.TrimSuffix(name, suffix)] = p.read(name)
	}
	return files
}
