module topopatch/tests/gotemplate

go 1.26.0

require github.com/Masterminds/sprig/v3 v3.3.0

require (
	dario.cat/mergo v1.0.1 // indirect
	github.com/Masterminds/goutils v1.1.1 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/huandu/xstrings v1.5.0 // indirect
	github.com/mitchellh/copystructure v1.2.0 // indirect
	github.com/mitchellh/reflectwalk v1.0.2 // indirect
	github.com/shopspring/decimal v1.4.0 // indirect
	golang.org/x/crypto v0.26.0 // indirect
)

// Cluster API v1.14 builds with these, which are newer than the ones that sprig asks for.
require (
	github.com/Masterminds/semver/v3 v3.4.0 // indirect
	github.com/spf13/cast v1.10.0 // indirect
)
