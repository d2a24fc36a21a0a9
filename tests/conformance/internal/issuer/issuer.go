// Package issuer is an OpenID Connect provider that signs whatever a test asks for.
package issuer

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"testing"
	"time"
)

// Issuer serves its discovery document and its key.
type Issuer struct {
	// URL is where the test serves it.
	URL string

	t   *testing.T
	key *rsa.PrivateKey
}

// New makes a key.
func New(t *testing.T) *Issuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return &Issuer{t: t, key: key}
}

var encode = base64.RawURLEncoding.EncodeToString

func (i *Issuer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var answer any = map[string]any{"issuer": i.URL, "jwks_uri": i.URL + "/keys"}
	if request.URL.Path == "/keys" {
		answer = map[string]any{"keys": []map[string]string{{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": encode(i.key.N.Bytes())}}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // The caller tries again.
}

// Token returns an ID token of ann@example.com for the client "kubernetes", unless claims say otherwise.
func (i *Issuer) Token(claims map[string]any) string {
	all := map[string]any{"iss": i.URL, "aud": "kubernetes", "sub": "ann", "email": "ann@example.com", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	payload, err := json.Marshal(all)
	if err != nil {
		i.t.Fatal(err)
	}
	signed := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(payload)
	hash := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, hash[:])
	if err != nil {
		i.t.Fatal(err)
	}
	return signed + "." + encode(signature)
}
