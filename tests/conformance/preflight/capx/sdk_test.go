//go:build slow

package capx

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	clusterapi "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/api"
	clusterclient "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/client"
	clustermodels "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	networkapi "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/api"
	networkclient "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/client"
	networkmodels "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/models/networking/v4/config"
	prismapi "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/api"
	prismclient "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/client"
	prismmodels "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"
	vmmapi "github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/api"
	vmmclient "github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/client"
	vmmmodels "github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"

	"topopatch/tests/conformance/internal/prism"
	"topopatch/tests/conformance/preflight/scenario"
)

// The SDK takes no trust bundle, so its clients here do not verify the certificate.

func TestTheSDKReadsClusterManagement(t *testing.T) {
	s := scenario.New(t)
	s.Inventory.Add(prism.StorageContainers, prism.StorageContainer("fast", west), fast)
	s.Inventory.Add(prism.PhysicalGPUs(east), l4)
	s.Inventory.Add(prism.VirtualGPUs(east), prism.VirtualGPU("L4-4Q", 7, true))
	central := s.Start(t)
	c := clusterclient.NewApiClient()
	c.Host, c.Port, c.VerifySSL, c.Username, c.Password = central.Host, central.Port, false, prism.Username, prism.Password
	api := clusterapi.NewClustersApi(c)

	clusters := data[[]clustermodels.Cluster](t)(api.ListClusters(nil, nil, nil, nil, nil, nil, nil))
	equal(t, "3 central PRISM_CENTRAL", len(clusters), *clusters[0].Name, clusters[0].Config.ClusterFunction[0].GetName())
	cluster := data[clustermodels.Cluster](t)(api.GetClusterById(&west, nil))
	equal(t, "west AOS true", *cluster.Name, cluster.Config.ClusterFunction[0].GetName(), *cluster.Config.IsAvailable)
	host := data[[]clustermodels.Host](t)(api.ListHostsByClusterId(&east, nil, nil, nil, nil, nil, nil))[0]
	equal(t, "64 512", *host.NumberOfCpuThreads, *host.MemorySizeBytes>>30)
	physical := data[[]clustermodels.PhysicalGpuProfile](t)(api.ListPhysicalGpuProfiles(&east, nil, nil, nil, nil))[0].PhysicalGpuConfig
	equal(t, "Ada L4 10168 false", *physical.DeviceName, *physical.DeviceId, *physical.IsInUse)
	virtual := data[[]clustermodels.VirtualGpuProfile](t)(api.ListVirtualGpuProfiles(&east, nil, nil, nil, nil))[0].VirtualGpuConfig
	equal(t, "L4-4Q 7 true", *virtual.DeviceName, *virtual.DeviceId, *virtual.IsInUse)

	filter := "name eq 'fast' and clusterExtId eq '" + east + "'"
	containers := data[[]clustermodels.StorageContainer](t)(clusterapi.NewStorageContainersApi(c).ListStorageContainers(nil, nil, &filter, nil, nil))
	equal(t, "1 "+fast.Text("containerExtId"), len(containers), *containers[0].ContainerExtId)
}

func TestTheSDKReadsNetworking(t *testing.T) {
	s, nodes := scenario.New(t), prism.UUID("subnet", "nodes", east)
	s.Inventory.Add(prism.Subnets, prism.Overlay("vpc"))
	s.Inventory.Add(prism.ReservedIPs(nodes), prism.ReservedIP("192.0.2.150"))
	central := s.Start(t)
	c := networkclient.NewApiClient()
	c.Host, c.Port, c.VerifySSL, c.Username, c.Password = central.Host, central.Port, false, prism.Username, prism.Password
	api := networkapi.NewSubnetsApi(c)

	subnets := data[[]networkmodels.Subnet](t)(api.ListSubnets(nil, nil, nil, nil, nil, nil))
	equal(t, "3 vpc OVERLAY", len(subnets), *subnets[2].Name, subnets[2].SubnetType.GetName())
	subnet := data[networkmodels.Subnet](t)(api.GetSubnetById(&nodes))
	equal(t, "VLAN "+east+" "+east, subnet.SubnetType.GetName(), *subnet.ClusterReference, subnet.ClusterReferenceList[0])
	ip := subnet.IpConfig[0].Ipv4
	equal(t, "192.0.2.0 24 192.0.2.1 192.0.2.254", *ip.IpSubnet.Ip.Value, *ip.IpSubnet.PrefixLength, *ip.DefaultGatewayIp.Value, *ip.DhcpServerAddress.Value)
	equal(t, "192.0.2.100 192.0.2.199", *ip.PoolList[0].StartIp.Value, *ip.PoolList[0].EndIp.Value)
	reserved := data[[]networkmodels.ReservedIp](t)(networkapi.NewSubnetIPReservationApi(c).ListReservedIpsBySubnetId(&nodes, nil, nil, nil, nil, nil))
	equal(t, "192.0.2.150", *reserved[0].Ipv4Address)
}

func TestTheSDKReadsPrism(t *testing.T) {
	s := scenario.New(t)
	s.Inventory.Add(prism.Categories, tier)
	s.Inventory.Add(prism.Tasks, prism.Task("kImageDelete", "FAILED", unknown), prism.Task("kImageDelete", "QUEUED", rockyID))
	central := s.Start(t)
	c := prismclient.NewApiClient()
	c.Host, c.Port, c.VerifySSL, c.Username, c.Password = central.Host, central.Port, false, prism.Username, prism.Password

	domain := data[[]prismmodels.DomainManager](t)(prismapi.NewDomainManagerApi(c).ListDomainManagers(nil))[0]
	equal(t, "pc.7.5 "+east, *domain.Config.BuildInfo.Version, *domain.HostingClusterExtId)
	category := data[[]prismmodels.Category](t)(prismapi.NewCategoriesApi(c).ListCategories(nil, nil, nil, nil, nil, nil))[0]
	equal(t, "Tier Gold", *category.Key, *category.Value)
	filter := "status eq Prism.Config.TaskStatus'QUEUED'"
	tasks := data[[]prismmodels.Task](t)(prismapi.NewTasksApi(c).ListTasks(nil, nil, &filter, nil, nil))
	equal(t, "1 kImageDelete QUEUED "+rockyID, len(tasks), *tasks[0].Operation, tasks[0].Status.GetName(), *tasks[0].EntitiesAffected[0].ExtId)
}

func TestTheSDKPagesThroughImagesWithAKey(t *testing.T) {
	s := scenario.New(t)
	for i := range 120 {
		s.Inventory.Add(prism.Images, prism.Image(fmt.Sprint("image-", i+1), 2))
	}
	central := s.Start(t)
	c := vmmclient.NewApiClient()
	c.Host, c.Port, c.VerifySSL = central.Host, central.Port, false
	if err := c.SetApiKey(prism.APIKey); err != nil {
		t.Fatal(err)
	}
	api, page := vmmapi.NewImagesApi(c), data[[]vmmmodels.Image](t)

	byDefault := page(api.ListImages(nil, nil, nil, nil, nil))
	equal(t, "50 "+scenario.Image+" v4.2", len(byDefault), *byDefault[0].Name, c.GetNegotiatedVersion())
	last := page(api.ListImages(new(1), new(100), nil, nil, nil))
	equal(t, "21 image-100", len(last), *last[0].Name)
	image := data[vmmmodels.Image](t)(api.GetImageById(last[20].ExtId))
	equal(t, "image-120 10 2", *image.Name, *image.SizeBytes>>30, image.CreateTime.Day())

	beyond, err := api.ListImages(new(2), new(100), nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "<nil> 121", beyond.GetData(), *beyond.Metadata.TotalAvailableResults)

	_, err = api.GetImageById(&unknown)
	var refusal vmmclient.GenericOpenAPIError
	if !errors.As(err, &refusal) {
		t.Fatalf("got %v for an unknown image", err)
	}
	decoded := vmmmodels.NewGetImageApiResponse()
	if err := decoded.UnmarshalJSON(refusal.Body); err != nil {
		t.Fatal(err)
	}
	equal(t, "404 Not Found error.ErrorResponse", refusal.Status, fmt.Sprintf("%T", decoded.GetData()))
}

// data returns a function that takes the results of a call of the SDK, and returns the decoded data.
func data[T any](t *testing.T) func(interface{ GetData() any }, error) T {
	return func(response interface{ GetData() any }, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		decoded, ok := response.GetData().(T)
		if !ok {
			t.Fatalf("got %T, want %T", response.GetData(), decoded)
		}
		return decoded
	}
}

// equal compares values, separated by spaces, with a text.
func equal(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
