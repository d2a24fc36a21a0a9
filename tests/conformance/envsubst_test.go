package conformance

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"
)

var substitutionEnv = map[string]string{"A": "v1.2.3", "B": "Hello/wide/World", "N": "2", "EMPTY": ""}

// clusterctl runs its own substitution, which panics on some substrings.
func clusterctl(text string) (result string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	done, err := yamlprocessor.NewSimpleProcessor().Process([]byte(text), func(name string) (string, error) {
		if value, set := substitutionEnv[name]; set {
			return value, nil
		}
		return "", fmt.Errorf("%s is not set", name)
	})
	return string(done), err
}

func expectClusterctlSubstitution(t *testing.T, forms ...string) {
	t.Helper()
	var yaml string
	for _, form := range forms {
		yaml += "- '" + form + "'\n"
	}
	stream := carrier(t, yaml)
	var want any
	substituted, wantErr := clusterctl(stream)
	if wantErr == nil {
		want, wantErr = carriedIn(substituted)
	}
	var env []string
	for name, value := range substitutionEnv {
		env = append(env, name+"="+value)
	}
	got, gotErr := carriedOut(t, stream, env, "--env")
	expectSameReading(t, yaml, want, wantErr, got, gotErr)
}

func TestSubstitutionEqualsClusterctls(t *testing.T) {
	t.Parallel()
	operators := strings.Fields(`} := :- :? :+ = - : # ## % %% / // /# /% ^ ^^ , ,,`)
	tails := shuffled(4, 12000, strings.Fields(`v 1 2 . * ? / / : l World [a-z] [^v] \/ \\ $ $$ $A ${N} ${EMPTY:=x} }`)...)
	var accepted, refused []string
	for i, tail := range tails {
		name := []string{"A", "B", "EMPTY"}[i%3]
		form := "${" + name + operators[i%len(operators)] + tail + "}"
		if _, err := clusterctl(form); err == nil {
			accepted = append(accepted, form)
		} else if !strings.HasPrefix(err.Error(), "panic") {
			refused = append(refused, form)
		}
	}
	if len(accepted) < 1000 {
		t.Fatalf("only %d forms are valid", len(accepted))
	}
	expectClusterctlSubstitution(t, accepted...)
	for _, form := range refused[:40] {
		expectClusterctlSubstitution(t, form)
	}
}

func TestSubstitutionMissesTheVariablesThatClusterctlMisses(t *testing.T) {
	t.Parallel()
	for _, form := range []string{
		"${UNSET}", "${UNSET:=}", `${UNSET:=""}`, "${UNSET#v}", "${#UNSET}", "${UNSET^^}", "${EMPTY}",
		"${UNSET:=x} ${UNSET}", "${UNSET} ${UNSET:=x}", "${EMPTY:=${UNSET}}", "$${UNSET} $UNSET",
		"${ A } ${A } ${ A} ${#A}", "${ A:=x }", "${{ A }}",
	} {
		expectClusterctlSubstitution(t, form)
	}
}
