package changeset

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestCures(t *testing.T) {
	entry := func(before, after string) *Entry {
		object := manifesttest.Object(t, cmp.Or(after, before))
		e := &Entry{Ref: manifest.RefOf(object), Live: manifesttest.Object(t, before), Desired: object, Result: object, Action: record.Update}
		if e.Live == nil {
			e.Action = record.Create
		}
		return e
	}
	object := func(apiVersion, kind, name, rest string) string {
		namespace := "shop"
		if manifest.KnownClusterScoped(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()) {
			namespace = `""`
		}
		return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + ", namespace: " + namespace + "}, " + rest + "}"
	}
	updated := func(apiVersion, kind, name, rest string) *Entry {
		return entry(object(apiVersion, kind, name, rest), "")
	}
	created := func(apiVersion, kind, name, rest string) *Entry {
		return entry("", object(apiVersion, kind, name, rest))
	}

	// One change alters all of these. Most share the app's name, as is usual.
	web := updated("apps/v1", "Deployment", "web", `spec: {template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web, priorityClassName: high,
    containers: [{name: web, envFrom: [{configMapRef: {name: web}}, {secretRef: {name: login}}, {secretRef: {name: cert-tls}}]}]}}}`)
	claim := updated("v1", "PersistentVolumeClaim", "files", "spec: {storageClassName: fast}")
	binding := created("rbac.authorization.k8s.io/v1", "RoleBinding", "web", "roleRef: {kind: Role, name: web}")
	scaler := created("kz.test/v1", "Scaler", "scaler", "spec: {target: {name: web, kind: Deployment}, auth: login}")
	door := created("v1", "Service", "door", "spec: {ports: [{port: 81, nodePort: 30080}]}")
	change := []*Entry{
		web, claim, binding, scaler, door,
		updated("v1", "Namespace", "shop", ""), updated("v1", "ConfigMap", "web", ""), updated("v1", "ServiceAccount", "web", ""),
		entry(object("v1", "Service", "web", "spec: {ports: [{port: 81, nodePort: 30080}]}"), object("v1", "Service", "web", "spec: {ports: [{port: 81}]}")),
		created("v1", "Secret", "login", ""), created("scheduling.k8s.io/v1", "PriorityClass", "high", ""),
		updated("storage.k8s.io/v1", "StorageClass", "fast", ""), updated("storage.k8s.io/v1", "StorageClass", "slow", ""),
		created("rbac.authorization.k8s.io/v1", "Role", "web", ""), updated("rbac.authorization.k8s.io/v1", "ClusterRole", "web", ""),
		created("v1", "LimitRange", "sizes", ""), updated("v1", "ResourceQuota", "budget", ""), created("v1", "ResourceQuota", "tighter", ""),
		updated("kz.test/v1", "Monitor", "web", ""), created("kz.test/v1", "Certificate", "cert", ""), updated("kyverno.io/v1", "ClusterPolicy", "need-team", ""),
		updated("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "no-latest", ""),
		updated("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "gates", "webhooks: [{name: gate.kz.test}]"),
	}

	forbidden := func(text string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "web", errors.New(text))
	}
	invalid := func(value any, text string) error {
		return apierrors.NewInvalid(manifest.Service, "web", field.ErrorList{field.Invalid(field.NewPath("spec"), value, text)})
	}
	webhook := func(text string) error {
		return apierrors.NewBadRequest(`admission webhook "a.kz.test" denied the request: ` + text)
	}
	for name, test := range map[string]struct {
		refused *Entry
		err     error
		want    string
	}{
		"a wrong value":       {web, invalid("web", "the configmap login is wrong"), ""},
		"an unlisted Secret":  {web, forbidden(`secret "login" is not allowed because service account web does not reference it`), "ServiceAccount/web"},
		"a missing class":     {web, forbidden("no PriorityClass with name high was found"), "PriorityClass/high"},
		"a class's own rule":  {claim, forbidden("the storageclass that provisions the pvc must support resize"), "StorageClass/fast"},
		"a missing role":      {binding, apierrors.NewNotFound(schema.GroupResource{Resource: "roles"}, "web"), "Role/web"},
		"an escalation":       {binding, forbidden("user is attempting to grant RBAC permissions not currently held"), "Role/web"},
		"Pod Security":        {web, forbidden(`violates PodSecurity "restricted": container "web" uses a secret`), "Namespace/shop"},
		"a limit":             {web, forbidden("maximum memory usage per Container is 64Mi"), "LimitRange/sizes"},
		"a full quota":        {door, forbidden("exceeded quota: budget"), "ResourceQuota/budget"},
		"no requests":         {web, forbidden("failed quota: budget: must specify cpu for: web"), "LimitRange/sizes ResourceQuota/budget"},
		"a node port moves":   {door, invalid(30080, "provided port is already allocated"), "Service/web"},
		"an operator's":       {web, forbidden(`secret "cert-tls" not found`), "Certificate/cert"},
		"a policy":            {web, forbidden("ValidatingAdmissionPolicy 'no-latest' denied request: web has a secret"), "Namespace/shop ValidatingAdmissionPolicy/no-latest"},
		"a policy engine":     {web, webhook("Deployment/shop/web was blocked by need-team"), "Namespace/shop ClusterPolicy/need-team"},
		"a webhook's target":  {scaler, webhook("the target web has no cpu request"), "Deployment/web Namespace/shop Secret/login"},
		"a webhook's opinion": {scaler, webhook("too fast"), "Namespace/shop Secret/login"},
		"a changed webhook":   {claim, apierrors.NewInternalError(errors.New(`failed calling webhook "gate.kz.test"`)), "Namespace/shop ValidatingWebhookConfiguration/gates"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, cure := range test.refused.Cures(test.err, change) {
				got = append(got, cure.Ref.String())
			}
			if want := strings.Fields(test.want); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
