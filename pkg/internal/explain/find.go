package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

var shortNames = map[string]string{
	"cm": "configmap", "cj": "cronjob", "crd": "customresourcedefinition", "deploy": "deployment", "ds": "daemonset",
	"hpa": "horizontalpodautoscaler", "ing": "ingress", "netpol": "networkpolicy", "ns": "namespace", "pdb": "poddisruptionbudget",
	"po": "pod", "pv": "persistentvolume", "pvc": "persistentvolumeclaim", "sa": "serviceaccount", "sts": "statefulset", "svc": "service",
}

// find returns the object that has the name, or else the one that had it on its way.
func find(objects []*trace.Object, query Query) (*trace.Object, error) {
	var current, former []*trace.Object
	var names []string
	for _, object := range objects {
		ref := object.Root.Ref()
		if !isKind(ref, query.Kind) || query.Namespace != "" && ref.Namespace != "" && ref.Namespace != query.Namespace {
			continue
		}
		if names = append(names, ref.Name); ref.Name == query.Name {
			current = append(current, object)
		} else if slices.Contains(object.Names(), query.Name) {
			former = append(former, object)
		}
	}
	if len(current) == 0 {
		current = former
	}
	switch {
	case len(current) == 1:
		return current[0], nil
	case len(current) > 1:
		return nil, ambiguous(current, query)
	case len(names) == 0:
		return nil, fmt.Errorf("the overlay renders no %s; check the kind and the namespace", query.Kind)
	}
	return nil, fmt.Errorf("the overlay renders no %s/%s; it has the %s", query.Kind, query.Name, manifest.Names("name", names))
}

func isKind(ref manifest.Ref, typed string) bool {
	typed, group, _ := strings.Cut(strings.ToLower(typed), ".")
	kind := strings.ToLower(ref.Kind)
	spellings := []string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}
	return (slices.Contains(spellings, typed) || shortNames[typed] == kind) && (group == "" || group == ref.Group)
}

func ambiguous(objects []*trace.Object, query Query) error {
	names := make([]string, len(objects))
	for i, object := range objects {
		ref := object.Root.Ref()
		names[i] = ref.GroupKind().String() + "/" + ref.Name + " in " + cmp.Or(ref.Namespace, "no namespace")
	}
	return fmt.Errorf("%s/%s could mean the %s; give the final name, KIND.GROUP or -n", query.Kind, query.Name, manifest.Names("object", names))
}
