// Package caaph only pins the Helm add-on provider, whose manager tests/conformance/run builds.
package caaph
