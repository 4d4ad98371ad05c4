package effective

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func TestExpectedFollowsTheKubelet(t *testing.T) {
	blob := config("ConfigMap/blob", 0)
	blob.Object["binaryData"] = map[string]any{"logo": "/wA="}
	from := sourcesAmong([]*unstructured.Unstructured{
		config("ConfigMap/base", 0, "A=1", "B=2"), config("ConfigMap/over", 0, "B=3"), config("ConfigMap/raw", 0, "R=$(A)"),
		config("Secret/login", 0, "B=pw"), blob,
	})
	absent := manifest.NewRef(manifest.ConfigMap, "", "absent")
	from[absent] = newSource(absent, nil)
	const base, volume = "{configMapRef: {name: base}}", "{name: v, configMap: {name: base}}"

	for _, test := range []struct{ name, container, volumes, want string }{
		{"a later envFrom wins", "envFrom: [" + base + ", {configMapRef: {name: over}}]", "", "A=1 B=3"},
		{"env wins over envFrom", "envFrom: [" + base + "], env: [{name: A, value: x}, {name: B}]", "", ""},
		{"a prefix", "envFrom: [{prefix: P_, configMapRef: {name: over}}]", "", "P_B=3"},
		{
			"expansion sees what is set so far",
			"envFrom: [{configMapRef: {name: over}}], env: [{name: B, value: '$(B)$(C)'}, {name: C, value: '$(B)$$(B)'}]", "",
			"B=3$(C) C=3$(C)$(B)",
		},
		{
			"a key's value is not expanded",
			"env: [{name: A, value: x}, {name: R, valueFrom: {configMapKeyRef: {name: raw, key: R}}}, {name: S, value: $(R)}]", "",
			"R=$(A) S=$(A)",
		},
		{
			"a missing optional key leaves the earlier value",
			"envFrom: [{configMapRef: {name: over}}], env: [{name: B, valueFrom: {configMapKeyRef: {name: base, key: Z, optional: true}}}]", "",
			"B=3",
		},
		{"a missing optional source", "envFrom: [{configMapRef: {name: absent, optional: true}}]", "", ""},
		{"a missing required source", "envFrom: [{configMapRef: {name: absent}}]", "", "*=?"},
		{"a source that was not read", "envFrom: [{prefix: X_, secretRef: {name: other}}]", "", "X_*=?"},
		{"binaryData is no variable", "envFrom: [{configMapRef: {name: blob}}]", "", ""},
		{"a Secret taints", "envFrom: [{secretRef: {name: login}}], env: [{name: U, value: 'u:$(B)'}]", "", "B=pw(secret) U=u:pw(secret)"},
		{"a shadowed Secret taints", "envFrom: [{secretRef: {name: login}}, " + base + "]", "", "A=1 B=2(secret)"},

		{"a volume", "volumeMounts: [{name: v, mountPath: /etc/app/}]", volume, "/etc/app/A=1 /etc/app/B=2"},
		{"a volume that is not mounted", "image: x", volume, ""},
		{"binaryData is a file", "volumeMounts: [{name: v, mountPath: /e}]", "{name: v, configMap: {name: blob}}", "/e/logo=\xff\x00"},
		{
			"items", "volumeMounts: [{name: v, mountPath: /e}]",
			"{name: v, configMap: {name: base, optional: true, items: [{key: A, path: d/a}, {key: Z, path: z}]}}", "/e/d/a=1",
		},
		{
			"a later projection wins", "volumeMounts: [{name: v, mountPath: /e}]",
			"{name: v, projected: {sources: [{configMap: {name: base}}, {secret: {name: login}}]}}", "/e/A=1 /e/B=pw(secret)",
		},
		{
			"a later token or field wins, and an earlier one does not", "volumeMounts: [{name: v, mountPath: /e}]",
			`{name: v, projected: {sources: [{downwardAPI: {items: [{path: R}]}}, {configMap: {name: base}}, {configMap: {name: raw}},
				{serviceAccountToken: {path: A}}, {downwardAPI: {items: [{path: ./B}]}}]}}`, "/e/R=$(A)",
		},
		{"a subPath file", "volumeMounts: [{name: v, mountPath: /e/b.conf, subPath: B}]", volume, "/e/b.conf=2"},
		{
			"a subPath folder", "volumeMounts: [{name: v, mountPath: /e, subPath: d}]",
			"{name: v, configMap: {name: base, items: [{key: A, path: d/a}, {key: B, path: dd/b}]}}", "/e/a=1",
		},
		{
			"subPathExpr",
			"env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], volumeMounts: [{name: v, mountPath: /e, subPathExpr: $(POD)}]",
			"{name: v, configMap: {name: base, items: [{key: A, path: web-0}, {key: B, path: web-1}]}}", "/e=1",
		},
		{"subPathExpr that only the node knows", "volumeMounts: [{name: v, mountPath: /e, subPathExpr: $(DB_PORT)}]", volume, "/e=?"},
		{"a deeper mount hides a file", "volumeMounts: [{name: v, mountPath: /e}, {name: w, mountPath: /e/A}]", volume, "/e/B=2"},
	} {
		pod := podWith(t, 0, test.container, test.volumes)
		var got []string
		for _, v := range expected(pod, &pod.Spec.Containers[0], from) {
			switch {
			case v.whyUnknowable() != "":
				v.want.text = "?"
			case v.isSecret():
				v.want.text += "(secret)"
			}
			got = append(got, v.target+"="+v.want.text)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestExpand(t *testing.T) {
	lookup := func(name string) (string, bool) { return "$(B)", name == "A" }
	for text, want := range map[string]string{
		"$(A)": "$(B)", "$$(A)": "$(A)", "$$$(A)": "$$(B)", "$(Z)$(A)": "$(Z)$(B)", "$A $": "$A $", "$()": "$()",
		"$(A": "$(A", "$(A$$": "$(A$", "$($(A))": "$($(A))", "$(Z$$)": "$(Z$$)", "${A}": "${A}", "$é": "$é",
	} {
		if got := expand(text, lookup); got != want {
			t.Errorf("expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDoublingEachDollarEscapesAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("$()A"))).Draw(t, "text")
		if got := expand(strings.ReplaceAll(text, "$", "$$"), func(string) (string, bool) { return "!", true }); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAnExpansionThatDoublesIsCutShort(t *testing.T) {
	env := strings.Repeat("{name: A, value: '$(A)$(A)'}, ", 64)
	pod := podWith(t, 0, fmt.Sprintf("envFrom: [{configMapRef: {name: base}}], env: [%s]", env), "")
	values := expected(pod, &pod.Spec.Containers[0], sourcesAmong([]*unstructured.Unstructured{config("ConfigMap/base", 0, "A=1")}))
	if len(values) != 1 || values[0].uncertainty() == "" {
		t.Errorf("got %d values, and no doubt", len(values))
	}
}
