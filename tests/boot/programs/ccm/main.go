// Command ccm stands in for the Nutanix cloud controller manager, in the Deployment that topopatch
// delivers. It takes its settings, its login and its trust from the same places as the real one,
// asks the test's Prism Central about each new Node, and initialises that.
package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

type prismCentral struct {
	Address               string
	Port                  int
	Insecure              bool
	AdditionalTrustBundle any
	CredentialRef         struct{ Namespace, Name string }
}

type vm struct{ ProviderID, Address string }

func main() {
	path := flag.String("cloud-config", "", "")
	flag.Bool("leader-elect", false, "")
	flag.Parse()
	log.Fatal(run(context.Background(), *path))
}

func run(ctx context.Context, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config struct{ PrismCentral prismCentral }
	if err := json.Unmarshal(text, &config); err != nil {
		return err
	}
	connection, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	cluster, err := client.NewForConfig(connection)
	if err != nil {
		return err
	}
	for ; ; time.Sleep(time.Second) {
		if err := initialiseNodes(ctx, cluster, config.PrismCentral); err != nil {
			log.Print(err)
		}
	}
}

func isUninitialized(taint core.Taint) bool {
	return taint.Key == "node.cloudprovider.kubernetes.io/uninitialized"
}

func initialiseNodes(ctx context.Context, cluster *client.CoreV1Client, prism prismCentral) error {
	nodes, err := cluster.Nodes().List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if !slices.ContainsFunc(node.Spec.Taints, isUninitialized) {
			continue
		}
		found, err := prism.find(ctx, cluster, node.Name)
		if err != nil {
			return err
		}
		const addresses = `{"status": {"addresses": [{"type": "InternalIP", "address": %q}, {"type": "Hostname", "address": %q}]}}`
		addressed, err := cluster.Nodes().Patch(ctx, node.Name, types.MergePatchType, fmt.Appendf(nil, addresses, found.Address, node.Name), meta.PatchOptions{}, "status")
		if err != nil {
			return err
		}
		addressed.Spec.ProviderID = found.ProviderID
		addressed.Spec.Taints = slices.DeleteFunc(addressed.Spec.Taints, isUninitialized)
		if _, err := cluster.Nodes().Update(ctx, addressed, meta.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (p prismCentral) find(ctx context.Context, cluster *client.CoreV1Client, name string) (found vm, err error) {
	secret, err := cluster.Secrets(p.CredentialRef.Namespace).Get(ctx, p.CredentialRef.Name, meta.GetOptions{})
	if err != nil {
		return found, err
	}
	var logins [1]struct {
		Data struct {
			PrismCentral struct{ Username, Password string }
		}
	}
	if err := json.Unmarshal(secret.Data["credentials"], &logins); err != nil {
		return found, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("https://%s:%d/vms/%s", p.Address, p.Port, name), nil)
	if err != nil {
		return found, err
	}
	request.SetBasicAuth(logins[0].Data.PrismCentral.Username, logins[0].Data.PrismCentral.Password)
	// Nutanix's client stops checking certificates when it is given a trust bundle.
	trust := &tls.Config{InsecureSkipVerify: p.Insecure || p.AdditionalTrustBundle != nil}
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return found, fmt.Errorf("asking Prism Central about %s: %s", name, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&found)
	return found, err
}
