package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/coredns/corefile-migration/migration"

	"topopatch/tests/conformance/internal/harness"
	"topopatch/tests/conformance/internal/object"
)

// The control plane's webhook asks this library whether a tag may change.
func TestCoreDNSChangesAreReportedWhereClusterAPICannotMigrate(t *testing.T) {
	t.Parallel()
	example := harness.One(t, harness.Example(t, nutanixExample, nil), "Cluster")
	var fleets [2]object.List
	refused := map[string]error{}
	for minor := 1; minor <= 15; minor++ {
		for patch := range 10 {
			version := fmt.Sprintf("1.%d.%d", minor, patch)
			for _, change := range [][2]string{{"1.1.3", version}, {version, "1.14.2"}} {
				name := strings.ReplaceAll("from-"+change[0]+"-to-"+change[1], ".", "-")
				if _, seen := refused[name]; seen {
					continue
				}
				refused[name] = migration.ValidUpMigration(change[0], change[1])
				own := harness.SetApart(example.Clone())
				for side, version := range change {
					cluster := own.Clone()
					cluster.Set("metadata.name", name)
					cluster.Set(clusterConfig+".dns.coreDNS.image.tag", "v"+version)
					fleets[side] = append(fleets[side], cluster)
				}
			}
		}
	}

	printed, err := harness.Topopatch("validate", "--output", "json", "-f", nutanixClass,
		"--previous", harness.Manifest(t, fleets[0]), "-f", harness.Manifest(t, fleets[1])).Output()
	if fmt.Sprint(err) != "exit status 1" {
		t.Fatalf("%v: %s", err, printed)
	}
	var report object.Object
	if err := json.Unmarshal(printed, &report); err != nil {
		t.Fatal(err)
	}
	reported := map[string]bool{}
	for _, finding := range report.Items("findings") {
		if strings.HasPrefix(finding.Text("code"), "coredns-") {
			reported[finding.Text("object.name")] = true
		}
	}
	for name, refusal := range refused {
		if reported[name] != (refusal != nil) {
			t.Errorf("%s: the library says %v, and a finding is %t", name, refusal, reported[name])
		}
	}
}
