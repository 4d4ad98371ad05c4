package lint

import (
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// generatedRefUnhashed finds references to a generated object that did not get its hash suffix.
func generatedRefUnhashed(c *checker) {
	objects := newDirectory(c.Output, func(object *trace.Object) bool { return object.Hashed })
	for key := range objects.current {
		if _, _, hashed := manifest.SplitHash(key.name); hashed {
			delete(objects.former, key.name)
		}
	}
	c.walkOutput(func(object *trace.Object, node *trace.Node, above trace.Trail) {
		if len(objects.former[node.Value]) == 0 || node.Secret {
			return
		}
		ref, ok := referenceAt(object, node, above)
		if !ok || ref.configKind() == "" && ref.dataKey == nil {
			return
		}
		for _, generated := range objects.former[node.Value] {
			now := generated.Root.Ref()
			if !refersTo(ref, generated) || objects.resolves(isKind(now.Kind), ref.wantedNamespace(), node.Value) {
				continue
			}
			path := above.PathOf(node)
			c.report(node.At, c.fixFor(ref, path, now, "set disableNameSuffixHash"),
				"%s of %s still says %s, but the generated %s is named %s", path, object.Root.Ref(), node.Value, now.Kind, now.Name)
			return
		}
	})
}

// refersTo goes by the kind that the reference spells out, or else by its naming one of the object's keys.
func refersTo(ref reference, generated *trace.Object) bool {
	if kind := ref.configKind(); kind != "" || ref.kind != nil {
		return kind == generated.Root.GVK().Kind && ref.reaches(generated)
	}
	return ref.dataKey != nil && generated.Root.Get("data", ref.dataKey.Text()) != nil && ref.reaches(generated)
}
