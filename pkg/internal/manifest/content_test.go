package manifest_test

import (
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

func TestDigestCoversContentAlone(t *testing.T) {
	for name, test := range map[string]struct {
		a, b string
		same bool
	}{
		"status and bookkeeping": {
			`{kind: Deployment, metadata: {name: a}}`,
			`{kind: Deployment, metadata: {name: a, uid: u, resourceVersion: "7", annotations: {deployment.kubernetes.io/revision: "2"}}, status: {replicas: 1}}`,
			true,
		},
		"a ConfigMap's value": {`{apiVersion: v1, kind: ConfigMap, data: {a: b}}`, `{apiVersion: v1, kind: ConfigMap, data: {a: c}}`, false},
		"a Secret's value":    {`{apiVersion: v1, kind: Secret, data: {a: Yg==}}`, `{apiVersion: v1, kind: Secret, data: {a: Yw==}}`, true},
		"a Secret's key":      {`{apiVersion: v1, kind: Secret, data: {a: Yg==}}`, `{apiVersion: v1, kind: Secret, data: {b: Yg==}}`, false},
		"a Secret's last-applied annotation": {
			`{apiVersion: v1, kind: Secret, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: x}}}`,
			`{apiVersion: v1, kind: Secret}`, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := manifesttest.Object(t, test.a), manifesttest.Object(t, test.b)
			if same := manifest.Digest(a) == manifest.Digest(b); same != test.same {
				t.Errorf("the digests are the same: %v, want %v", same, test.same)
			}
		})
	}
}

func TestMaskingLeavesTheObjectAlone(t *testing.T) {
	secret := manifesttest.Object(t, `{apiVersion: v1, kind: Secret, metadata: {uid: u}, data: {a: Yg==}}`)
	masked, _ := manifest.Comparable(secret, nil)
	if got := manifest.StringAt(masked, "data", "a"); got != manifest.Mask {
		t.Errorf("the copy holds %q", got)
	}
	if manifest.StringAt(secret.Object, "data", "a") != "Yg==" || secret.GetUID() != "u" {
		t.Errorf("the original became %v", secret.Object)
	}
}
