//go:build pins

package capi

// Only the CRD files of these modules are used. The imports are never compiled; they keep
// `go mod tidy` from dropping the modules.
import _ "github.com/nutanix-cloud-native/cluster-api-provider-nutanix/api/v1beta1"
