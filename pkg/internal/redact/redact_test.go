package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

func TestString(t *testing.T) {
	for name, test := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"inside a word":            {[]string{"tiger-lily"}, "xtiger-lilyx", "x***x"},
		"a short value, as a word": {[]string{"user"}, "username=user", "username=***"},
		"too short to tell":        {[]string{"1"}, "1 Pod", "1 Pod"},
		"short, and refused":       {[]string{"1", "a b"}, `x: Invalid value: "a b": 1 of 2, y: Invalid value: 1: bad`, "x: Invalid value: ***: 1 of 2, y: Invalid value: ***: bad"},
		"values that start alike":  {[]string{"tiger-lily", "tiger-lily-two"}, "tiger-lily-two tiger-lily-six", "*** ***-six"},
		"overlapping values":       {[]string{"abcdefgh12", "gh12345678"}, "<abcdefgh12345678>", "<***>"},
		"without its line break":   {[]string{"tiger-lily\n"}, "got tiger-lily.", "got ***."},
		"one line of a file":       {[]string{"first-line-x\nsecond-line-y\n"}, "at second-line-y", "at ***"},
		"a value in a file":        {[]string{"host=db\npassword=tiger-lily\n"}, "bad login tiger-lily", "bad login ***"},
		"the password of a URL":    {[]string{"postgres://app:s3cr@db/shop"}, "password s3cr failed", "password *** failed"},
		"an object's name":         {[]string{"postgres"}, "Deployment/shop-postgres", "Deployment/shop-postgres"},
	} {
		t.Run(name, func(t *testing.T) {
			var r Redactor
			r.AddName("shop-postgres")
			for _, secret := range test.secrets {
				r.Add([]byte(secret))
			}
			if got := r.String(test.text); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAddObjectLearnsWhatKubectlLastApplied(t *testing.T) {
	var r Redactor
	r.AddObject(manifesttest.Object(t, `
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "older-value"}}'
data: {a: bmV3ZXItdmFsdWU=}`))
	r.AddObject(manifesttest.Object(t, `{apiVersion: v1, kind: ConfigMap, data: {a: public-value}}`))
	if got, want := r.String("older-value newer-value public-value"), "*** *** public-value"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoSpellingSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[a-z][ -~]{10,30}[0-9]`).Draw(t, "secret")
		around := rapid.StringMatching(`[ -)+-~]{0,9}`)
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		var r Redactor
		r.Add([]byte(secret))

		encode := base64.StdEncoding.EncodeToString
		for _, spelling := range []string{secret, encode([]byte(secret)), hex.EncodeToString([]byte(secret)), url.QueryEscape(secret), fmt.Sprintf("%q", secret)} {
			if got := r.String(before + spelling + after); strings.Contains(got, spelling) {
				t.Fatalf("%q is still in %q", spelling, got)
			}
		}
		if embedded := encode([]byte(before + secret + after)); r.String(embedded) == embedded {
			t.Fatalf("nothing of %q is masked", embedded)
		}
	})
}
