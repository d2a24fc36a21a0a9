// Command download fetches the modules with the providers' CRDs, for tests that have no route out.
package main

import (
	"log"

	"topopatch/tests/conformance/internal/capi"
)

func main() {
	if err := capi.Download(); err != nil {
		log.Fatal(err)
	}
}
