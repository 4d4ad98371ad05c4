package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// change is one object's change, as the rules below see it.
type change struct {
	*changeset.Entry
	fields []record.Change
}

func (c change) touches(path string) bool {
	return c.Live != nil && slices.ContainsFunc(c.fields, func(field record.Change) bool {
		return changeset.Within(field.Path, path)
	})
}

// risks says what a reviewer should weigh before an object changes.
func risks(entry *changeset.Entry, fields []record.Change) []string {
	if entry.Action == record.Unchanged {
		return nil
	}
	var found []string
	for _, rule := range []func(change) string{accessRisk, selectorRisk, dataRisk, immutableRisk, restartRisk, scaleRisk} {
		if risk := rule(change{Entry: entry, fields: fields}); risk != "" {
			found = append(found, risk)
		}
	}
	return found
}

func accessRisk(c change) string {
	switch {
	case c.Ref.Group != manifest.RBACGroup:
		return ""
	case c.Action == record.Prune:
		return "RBAC: takes access away"
	case c.Live != nil && !slices.ContainsFunc([]string{"rules", "subjects", "roleRef", "aggregationRule"}, c.touches):
		return ""
	case c.Is(manifest.RoleBinding, manifest.ClusterRoleBinding):
		var subjects []string
		for _, subject := range manifest.MapsAt(c.Result.Object, "subjects") {
			subjects = append(subjects, manifest.StringAt(subject, "kind")+"/"+manifest.StringAt(subject, "name"))
		}
		role := manifest.MapAt(c.Result.Object, "roleRef")
		return fmt.Sprintf("RBAC: grants %s/%s to %s",
			manifest.StringAt(role, "kind"), manifest.StringAt(role, "name"), cmp.Or(manifest.Some(subjects), "nobody"))
	case hasWildcard(c.Result) && (c.Live == nil || !hasWildcard(c.Live)):
		return "RBAC: allows every verb or every resource"
	}
	return "RBAC: sets what the role's holders may do"
}

func hasWildcard(role *unstructured.Unstructured) bool {
	return slices.ContainsFunc(manifest.MapsAt(role.Object, "rules"), func(rule map[string]any) bool {
		verbs, _, _ := unstructured.NestedStringSlice(rule, "verbs")
		resources, _, _ := unstructured.NestedStringSlice(rule, "resources")
		return slices.Contains(verbs, "*") || slices.Contains(resources, "*")
	})
}

func selectorRisk(c change) string {
	switch {
	case !c.touches("spec.selector") && !c.touches("spec.podSelector"):
		return ""
	case c.Is(manifest.Service):
		return "selector: traffic moves to other Pods, or to none"
	}
	return "selector: it selects other Pods than before"
}

func dataRisk(c change) string {
	switch {
	case (c.Action == record.Prune || c.Action == record.Replace) && changeset.DataLoss(c.Live) != "":
		return "data loss: deleting it destroys " + changeset.DataLoss(c.Live)
	case c.Is(manifest.Claim, manifest.Volume) && c.touches("spec"):
		return "claim: its storage changes, and a volume never shrinks again"
	case c.touches("spec.volumeClaimTemplates"):
		return "claim: its templates change, and the existing claims do not follow"
	}
	return ""
}

// The fields that commonly stop an update, for a diff that has no server to ask.
var knownImmutable = map[schema.GroupKind][]string{
	manifest.Deployment:         {"spec.selector"},
	manifest.DaemonSet:          {"spec.selector"},
	manifest.StatefulSet:        {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	manifest.Job:                {"spec.selector", "spec.template"},
	manifest.Service:            {"spec.clusterIP"},
	manifest.Claim:              {"spec.storageClassName", "spec.accessModes", "spec.volumeMode"},
	manifest.Secret:             {"type"},
	manifest.RoleBinding:        {"roleRef"},
	manifest.ClusterRoleBinding: {"roleRef"},
}

func immutableRisk(c change) string {
	fields := c.Immutable
	if offline := c.Live != nil && c.Live.GetUID() == ""; offline {
		fields = slices.Clone(knownImmutable[c.Ref.GroupKind()])
		if c.Live.Object["immutable"] == true {
			fields = append(fields, "data", "binaryData", "stringData")
		}
		fields = slices.DeleteFunc(fields, func(field string) bool { return !c.touches(field) })
	}
	if len(fields) == 0 {
		return ""
	}
	return "immutable: " + strings.Join(fields, ", ") + " cannot change in place, so the object must be deleted and recreated"
}

func restartRisk(c change) string {
	strategy := workload.StrategyOf(c.Result)
	if strategy == workload.Never || workload.PodCount(c.Live) == 0 {
		return ""
	}
	pods := manifest.Count(int(workload.PodCount(c.Live)), "Pod")
	switch {
	case c.Action != record.Replace && !workload.TemplateChanged(c.Live, c.Result):
		return ""
	case c.Action == record.Replace, strategy == workload.Recreate:
		return "restart: stops its " + pods + " before new ones run, which is an outage"
	case strategy == workload.OnDelete:
		return "restart: none, so its " + pods + " will keep the old template until deleted"
	case strategy == workload.Paused:
		return "restart: none, so its " + pods + " will keep the old template until it is resumed"
	}
	return "restart: replaces its " + pods
}

func scaleRisk(c change) string {
	if !c.touches("spec.replicas") || workload.PodCount(c.Result) >= workload.PodCount(c.Live) {
		return ""
	}
	return fmt.Sprintf("scale: goes down from %d to %s", workload.PodCount(c.Live), manifest.Count(int(workload.PodCount(c.Result)), "Pod"))
}
