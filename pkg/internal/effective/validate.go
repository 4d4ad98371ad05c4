package effective

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// Validate finds the endpoints that cannot work with the rendered objects. Its error is a [settings.Error].
func Validate(endpoints []settings.Endpoint, rendered []manifest.Object) error {
	var mistakes settings.Mistakes
	for _, endpoint := range endpoints {
		var others []string
		matched := false
		for _, object := range rendered {
			switch {
			case workload.RawTemplate(object.Unstructured) == nil:
			case endpoint.Target.Matches(object.Ref()):
				matched = true
				// The dry-run has more to say about a template that is malformed.
				if template := workload.Template(object.Unstructured); template != nil {
					validateEndpoint(&mistakes, endpoint, object.Ref(), &template.Spec, rendered)
				}
			default:
				others = append(others, object.Ref().String())
			}
		}
		if !matched {
			mistakes.Addf(endpoint.Position, "the endpoint's target %s matches no rendered workload; %s",
				endpoint.Target, settings.Suggest(endpoint.Target.String(), others))
		}
	}
	return mistakes.Err()
}

func validateEndpoint(
	mistakes *settings.Mistakes, endpoint settings.Endpoint, target manifest.Ref, spec *corev1.PodSpec, rendered []manifest.Object,
) {
	if _, _, ok := podio.FindPort(spec, endpoint.Port); !ok {
		mistakes.Addf(endpoint.Position, "no container of %s has a port named %q; give its number", target, endpoint.Port.StrVal)
	}
	refs := make([]manifest.Ref, len(rendered))
	for i, object := range rendered {
		refs[i] = object.Ref()
	}
	used := sourcesOf(target.Namespace, spec)
	for _, field := range endpoint.Expect {
		ref := withHash(field.Source(target.Namespace), used, refs)
		if i := slices.Index(refs, ref); i >= 0 {
			if keys := declaredKeys(rendered[i]); !slices.Contains(keys, field.Key) {
				mistakes.Addf(field.Position, "%s has no key %q; %s", ref.Family(), field.Key, settings.Suggest(field.Key, keys))
			}
		} else if !slices.Contains(used, ref) {
			mistakes.Addf(field.Position, "%s is neither rendered nor used by %s; %s",
				ref, target, settings.Suggest(ref.Name, familiesLike(ref, slices.Concat(used, refs))))
		}
	}
}

func declaredKeys(object manifest.Object) []string {
	declared := newSource(object.Ref(), object.Unstructured)
	for key := range manifest.MapAt(object.Object, "stringData") {
		declared.text[key] = ""
	}
	return declared.keys()
}

// familiesLike returns the names, without hashes, of the objects of the same kind in the same namespace.
func familiesLike(like manifest.Ref, refs []manifest.Ref) []string {
	var names []string
	for _, ref := range refs {
		if ref.GroupKind() == like.GroupKind() && ref.Namespace == like.Namespace {
			names = append(names, ref.Family().Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
