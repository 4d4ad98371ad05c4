package differential

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kind is what histories are made of: a manifest that never changes, and the fields that do.
type kind struct {
	name     string
	resource schema.GroupVersionResource
	base     string
	fields   []field
}

// field is a place in an object, and the values that it may have, as YAML.
type field struct {
	path   string
	values []string
	trait  trait
}

type trait int

const (
	anybodys trait = iota
	// onlyDeclared fields are left to the overlay, as somebody else's value could make the object invalid.
	onlyDeclared
	// atomicKey is a key of a map that the server tracks as one value. An apply cannot write it alone.
	atomicKey
	// customItem is an item of a custom resource's keyed list, which kubectl writes whole.
	customItem
)

const null = "null"

func kinds(customGroup string) []kind {
	core, apps := schema.GroupVersion{Version: "v1"}, schema.GroupVersion{Group: "apps", Version: "v1"}
	rbac, custom := schema.GroupVersion{Group: "rbac.authorization.k8s.io", Version: "v1"}, schema.GroupVersion{Group: customGroup, Version: "v1"}
	const workload = `{spec: {replicas: 0, selector: {matchLabels: {app: $NAME}},
		template: {metadata: {labels: {app: $NAME}}, spec: {containers: [{name: app, image: "busybox:1.35"}]}}}}`
	all := []kind{
		{"Deployment", apps.WithResource("deployments"), workload, append(templateFields(),
			field{"spec.strategy", []string{"{type: Recreate}", "{}", "{rollingUpdate: {maxSurge: 2}}"}, onlyDeclared},
			field{"spec.revisionHistoryLimit", []string{"1", "2"}, anybodys},
		)},
		{"StatefulSet", apps.WithResource("statefulsets"), workload, append(templateFields(),
			field{"spec.minReadySeconds", []string{"1", "2"}, anybodys},
			field{"spec.persistentVolumeClaimRetentionPolicy", []string{"{whenScaled: Delete}", "{}"}, onlyDeclared},
		)},
		{"Service", core.WithResource("services"), `{spec: {selector: {app: $NAME}, ports: [{name: web, port: 80}]}}`, []field{
			{"spec.selector.track", []string{"blue", "green"}, atomicKey},
			{"spec.selector.zone", []string{"east", "west"}, atomicKey},
			{"spec.ports[admin]", []string{"{name: admin, port: 81}", "{name: admin, port: 82}"}, onlyDeclared},
			{"spec.ports[stats]", []string{"{name: stats, port: 90, targetPort: 91}", "{name: stats, port: 90, targetPort: 92}"}, anybodys},
			{"spec.sessionAffinity", []string{"ClientIP"}, onlyDeclared},
			{"spec.publishNotReadyAddresses", []string{"true"}, anybodys},
		}},
		{"ConfigMap", core.WithResource("configmaps"), `{}`, []field{
			{"data.a", []string{"one", "two", `""`}, anybodys},
			{"data.b", []string{"one", "two", null}, anybodys},
			{"data.c", []string{"one", "two"}, anybodys},
			{"binaryData.d", []string{"b25l", "dHdv"}, anybodys},
		}},
		{"Secret", core.WithResource("secrets"), `{data: {fixed: Zml4ZWQtdmFsdWU=}}`, []field{
			{"data.a", []string{"Zmlyc3QtdmFsdWU=", "c2Vjb25kLXZhbHVl"}, anybodys},
			{"data.b", []string{"Zmlyc3QtdmFsdWU=", "c2Vjb25kLXZhbHVl"}, anybodys},
			{"data.c", []string{"Zmlyc3QtdmFsdWU=", "c2Vjb25kLXZhbHVl"}, anybodys},
		}},
		{"Role", rbac.WithResource("roles"), `{}`, []field{
			{"rules", []string{`[{apiGroups: [""], resources: [pods], verbs: [get]}]`, `[{apiGroups: [apps], resources: [deployments], verbs: [get, list]}]`}, anybodys},
		}},
		{"RoleBinding", rbac.WithResource("rolebindings"), `{roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: none}}`, []field{
			{"subjects", []string{"[{kind: User, name: a}]", "[{kind: User, name: a}, {kind: Group, name: b}]"}, anybodys},
		}},
		{"Loom", custom.WithResource("looms"), `{spec: {width: 1}}`, []field{
			{"spec.speed", []string{"2", "3", null}, anybodys},
			{"spec.timer", []string{"{}"}, onlyDeclared},
			{"spec.timer.minutes", []string{"5", "9007199254740991"}, anybodys},
			{"spec.timer.bell", []string{"true", "false"}, anybodys},
			{"spec.match.track", []string{"blue", "green"}, atomicKey},
			{"spec.match.zone", []string{"east", "west"}, atomicKey},
			{"spec.threads[warp]", []string{"{name: warp, colour: red}", "{name: warp, colour: grey}"}, customItem},
			{"spec.threads[weft]", []string{"{name: weft, colour: red}", "{name: weft, colour: grey}"}, customItem},
		}},
		{"Kiln", custom.WithResource("kilns"), `{spec: {fuel: gas}}`, []field{
			{"spec.heat", []string{"900", "high", null, `""`}, anybodys},
			{"spec.door", []string{"{}"}, onlyDeclared},
			{"spec.door.lock", []string{"true", "false"}, anybodys},
			{"spec.door.seal.kind", []string{"rope", "clay"}, anybodys},
			{"spec.shelves", []string{"[{name: top}]", "[{name: top, load: 2}, {name: low}]", "[]"}, anybodys},
		}},
	}
	for i := range all {
		all[i].fields = slices.Concat(all[i].fields, []field{
			{"metadata.labels.team", []string{"shop", "bank"}, anybodys},
			{"metadata.labels.tier", []string{"front", "back"}, anybodys},
			{"metadata.annotations.note", []string{"one", "two"}, anybodys},
			{"metadata.annotations.owner", []string{"one", "two"}, anybodys},
		})
	}
	return all
}

func templateFields() []field {
	const pod, app = "spec.template.spec.", "spec.template.spec.containers[app]."
	return []field{
		{"spec.template.metadata.annotations.restart", []string{"one", "two"}, anybodys},
		{"spec.template.metadata.annotations.scrape", []string{"one", "two"}, anybodys},
		{pod + "nodeSelector.disk", []string{"ssd", "hdd"}, atomicKey},
		{pod + "nodeSelector.zone", []string{"east", "west"}, atomicKey},
		{pod + "tolerations", []string{"[{key: a, operator: Exists}]", "[{key: b, operator: Exists}]"}, anybodys},
		{pod + "volumes[work]", []string{"{name: work, emptyDir: {}}", "{name: work, emptyDir: {medium: Memory}}", "{name: work, downwardAPI: {}}"}, onlyDeclared},
		{pod + "containers[proxy]", []string{`{name: proxy, image: "proxy:1"}`, `{name: proxy, image: "proxy:2"}`}, anybodys},
		{app + "args", []string{"[a]", "[a, b]"}, anybodys},
		{app + "env[MODE]", []string{"{name: MODE, value: one}", "{name: MODE, value: two}"}, anybodys},
		{app + "env[LEVEL]", []string{"{name: LEVEL, value: one}", "{name: LEVEL, value: two}"}, anybodys},
		{app + "env[POD]", []string{"{name: POD, value: x}", "{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}"}, onlyDeclared},
		{app + "resources.limits.cpu", []string{"0.5", `"2"`, null}, anybodys},
		{app + "resources.limits.memory", []string{"64Mi", "1024Mi"}, anybodys},
		{app + "securityContext", []string{"{}", "{runAsUser: 5}"}, onlyDeclared},
		{app + "readinessProbe", []string{"{httpGet: {path: /a, port: 80}}", "{httpGet: {path: /b, port: 80}}"}, anybodys},
	}
}
