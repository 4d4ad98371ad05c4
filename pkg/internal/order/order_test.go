package order_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/order"
)

const (
	argoHook = "argocd.argoproj.io/hook: "
	argoWave = "argocd.argoproj.io/sync-wave: "
	helmHook = "helm.sh/hook: "
	weight   = ", helm.sh/hook-weight: "
)

var apiVersions = map[string]string{
	"Job": "batch/v1", "Deployment": "apps/v1", "Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1", "Widget": "shop.example/v1", "ExternalSecret": "external-secrets.io/v1",
	"Certificate": "cert-manager.io/v1",
}

// entry reads "Kind/name | annotations | fields". The fields of a Job or Deployment are its Pod's.
func entry(line string) *changeset.Entry {
	parts := append(strings.Split(line, "|"), "", "")
	kind, name, _ := strings.Cut(strings.TrimSpace(parts[0]), "/")
	fields, namespace, apiVersion := parts[2], "shop", apiVersions[kind]
	switch kind {
	case "Job", "Deployment":
		fields = "spec: {template: {spec: {containers: [{name: main, image: a}], " + fields + "}}}"
	case "Namespace", "CustomResourceDefinition":
		namespace = "''"
	}
	if apiVersion == "" {
		apiVersion = "v1"
	}
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s, annotations: {%s}}, %s}", apiVersion, kind, name, namespace, parts[1], fields)
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		panic(err)
	}
	return &changeset.Entry{Ref: manifest.RefOf(object), Desired: object, Hook: order.MarksOf(object).Hook != ""}
}

func entries(lines []string) []*changeset.Entry {
	all := make([]*changeset.Entry, len(lines))
	for i, line := range lines {
		all[i] = entry(line)
	}
	return all
}

// spell gives "name: needs > entries" for each phase.
func spell(schedule order.Schedule) string {
	var phases []string
	for _, phase := range slices.Concat(schedule.Main, schedule.After) {
		words := []string{phase.Name + ":"}
		for _, need := range phase.Needs {
			words = append(words, "+"+need.Ref.Name)
		}
		slices.Sort(words[1:])
		for _, member := range phase.Entries {
			words = append(words, member.Ref.Name)
		}
		phases = append(phases, strings.Join(words, " "))
	}
	return strings.Join(phases, "; ")
}

func TestSort(t *testing.T) {
	helm := []string{"Job/install | " + helmHook + "pre-install", "Job/both | " + helmHook + "'Post-Install, pre-upgrade'", "Job/wipe | " + helmHook + "pre-delete"}
	for name, test := range map[string]struct {
		objects []string
		install bool
		want    string
	}{
		"nothing":        {want: "wave 0:"},
		"no annotations": {objects: []string{"Deployment/web", "ConfigMap/a"}, want: "wave 0: web a"},
		"waves go by number": {
			objects: []string{"ConfigMap/ten | " + argoWave + "'10'", "ConfigMap/two | kubectl-kz/wave: 2", "ConfigMap/plain", "ConfigMap/first | " + argoWave + "' -5'"},
			want:    "wave -5: first; wave 0: plain; wave 2: two; wave 10: ten",
		},
		"kz's wave wins":                        {objects: []string{"ConfigMap/a | kubectl-kz/wave: '1', " + argoWave + "'2'"}, want: "wave 1: a"},
		"a weight does not move a plain object": {objects: []string{"ConfigMap/a | " + helmHook + "crd-install" + weight + "'3'"}, want: "wave 0: a"},
		"hooks go round the waves": {
			objects: []string{
				"Job/late | kubectl-kz/run: after, kubectl-kz/wave: '-9'", "Job/sync | " + argoHook + "Sync, " + argoWave + "'1'",
				"Job/early | " + argoHook + "PreSync, " + argoWave + "'9'", "Deployment/web", "Job/never | " + argoHook + "SyncFail",
			},
			want: "hooks before: early; wave 0: web; wave 1: sync; hooks after: late",
		},
		"Argo CD's hooks of one wave run together": {
			objects: []string{"Job/b | " + argoHook + "PreSync", "Job/a | " + argoHook + "PreSync"}, want: "hooks before: b a",
		},
		"Helm's run one at a time, by weight and name": {
			objects: []string{
				"Job/b | " + helmHook + "pre-upgrade", "Job/a | " + helmHook + "pre-upgrade", "ConfigMap/z | " + helmHook + "pre-upgrade",
				"Job/c | " + helmHook + "pre-upgrade" + weight + "'-1'",
			},
			want: "hooks before (1): c; hooks before (2): z; hooks before (3): a; hooks before (4): b",
		},
		"Helm's install":             {objects: helm, install: true, want: "hooks before: install; hooks after: both"},
		"Helm's upgrade":             {objects: helm, want: "hooks before: both"},
		"Argo CD wins over Helm":     {objects: []string{"Job/a | " + helmHook + "pre-upgrade, " + argoHook + "PostSync"}, want: "wave 0:; hooks after: a"},
		"a hook can run twice":       {objects: []string{"Job/a | " + argoHook + "'PreSync,PostSync'"}, want: "hooks before: a; hooks after: a"},
		"an unknown hook never runs": {objects: []string{"Job/a | " + argoHook + "Presync", "ConfigMap/b"}, want: "wave 0: b"},
		"a hook gets what its Pod refers to, and nothing else": {
			objects: []string{
				"Job/migrate | kubectl-kz/run: before | serviceAccountName: robot, imagePullSecrets: [{name: pull}], " +
					"volumes: [{name: a, configMap: {name: sql}}, {name: b, secret: {secretName: login}}, {name: c, persistentVolumeClaim: {claimName: data}}]",
				"Namespace/shop", "ConfigMap/sql", "ConfigMap/other", "Secret/pull", "PersistentVolumeClaim/data", "ServiceAccount/robot",
				"ExternalSecret/vault | | spec: {target: {name: login}}", "Widget/login", "Role/reader", "Role/admin",
				"RoleBinding/reads | | roleRef: {kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: robot}]",
				"RoleBinding/rules | | roleRef: {kind: Role, name: admin}, subjects: [{kind: User, name: robot}]",
			},
			want: "hooks before: +data +pull +reader +reads +robot +shop +sql +vault migrate; wave 0: other login admin rules",
		},
		"a Secret's maker brings its store or issuer, and their logins": {
			objects: []string{
				"Job/migrate | kubectl-kz/run: before | volumes: [{name: a, secret: {secretName: login}}, {name: b, secret: {secretName: tls}}]",
				"ExternalSecret/login | | spec: {secretStoreRef: {name: store}}", "Widget/store | | spec: {vault: {auth: {tokenSecretRef: {name: token}}}}",
				"Secret/token", "Certificate/client | | spec: {secretName: tls, issuerRef: {name: ca}}", "Widget/ca", "ConfigMap/store",
			},
			want: "hooks before: +ca +client +login +store +token migrate; wave 0: store",
		},
		"another custom resource keeps the waves as written": {
			objects: []string{"Widget/a | " + argoWave + "'-1' | spec: {peerRef: {name: b}}", "Widget/b"}, want: "wave -1: a; wave 0: b",
		},
		"an early wave gets its CRD": {
			objects: []string{"Widget/w | " + argoWave + "'-1'", "CustomResourceDefinition/crd | | spec: {group: shop.example, names: {kind: Widget}}"},
			want:    "wave -1: +crd w",
		},
	} {
		if got := spell(order.Sort(entries(test.objects), test.install)); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestFindings(t *testing.T) {
	for annotations, want := range map[string]string{
		argoHook + "'PreSync,Skip'": "", helmHook + "test-success": "", argoWave + "-3": "", "kubectl-kz/wave: null": "",
		argoHook + "presync":                 "an unknown hook",
		helmHook + "'pre-install,pre-ship'":  "an unknown hook",
		"kubectl-kz/run: first":              "an unknown hook",
		argoWave + "'1.5'":                   "not an integer",
		"kubectl-kz/wave: ''":                "not an integer",
		helmHook + "test" + weight + "heavy": "not an integer",
	} {
		object := manifest.Object{Unstructured: entry("Job/a | " + annotations).Desired, Source: manifest.Position{File: "job.yaml", Line: 3}}
		switch findings := order.Findings([]manifest.Object{object}, nil); {
		case want == "" && len(findings) == 0:
		case want == "" || len(findings) != 1 || !findings[0].Blocks() || findings[0].Line != 3 || !strings.Contains(findings[0].Message, want):
			t.Errorf("%s: got %+v, want %q", annotations, findings, want)
		}
	}
}

func TestEachObjectIsWrittenOnceAndAfterItsConfig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		marks := rapid.SampledFrom([]string{"", argoWave + "'-1'", argoWave + "'2'", "kubectl-kz/run: before", "kubectl-kz/run: after", helmHook + "pre-upgrade"})
		var lines []string
		for i := range 4 {
			lines = append(lines, fmt.Sprintf("ConfigMap/c%d | %s", i, marks.Draw(t, "config")),
				fmt.Sprintf("Job/j%d | %s | volumes: [{name: a, configMap: {name: c%d}}]", i, marks.Draw(t, "job"), rapid.IntRange(0, 3).Draw(t, "uses")))
		}
		schedule := order.Sort(entries(lines), false)
		written := map[string]int{}
		for _, phase := range slices.Concat(schedule.Main, schedule.After) {
			for _, each := range slices.Concat(phase.Needs, phase.Entries) {
				written[each.Ref.Name]++
			}
			for _, each := range phase.Entries {
				for _, volume := range manifest.MapsAt(manifest.MapAt(each.Desired.Object, "spec", "template", "spec"), "volumes") {
					if config := manifest.StringAt(volume, "configMap", "name"); written[config] == 0 {
						t.Fatalf("%s comes before %s in %s", each.Ref, config, spell(schedule))
					}
				}
			}
		}
		for name, times := range written {
			if times != 1 || len(written) != len(lines) {
				t.Fatalf("%s is written %d times in %s", name, times, spell(schedule))
			}
		}
	})
}
