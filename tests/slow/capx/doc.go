// Package capx only pins the Nutanix provider (CAPX), whose manager the script beside it builds.
package capx
