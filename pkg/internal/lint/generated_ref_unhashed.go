package lint

import "github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"

// generatedRefUnhashed finds references to a generated object that did not get its hash suffix.
func generatedRefUnhashed(c *checker) {
	objects := newDirectory(c.Output, func(object *trace.Object) bool { return object.Hashed })
	c.walkOutput(func(object *trace.Object, node *trace.Node, above trace.Trail) {
		if len(objects.former[node.Value]) == 0 || node.Secret {
			return
		}
		ref, ok := referenceAt(object, node, above)
		if !ok {
			return
		}
		kind := ref.configKind()
		if kind == "" || objects.resolves(kind, ref.wantedNamespace(), node.Value) {
			return
		}
		for _, generated := range objects.former[node.Value] {
			now := generated.Root.Ref()
			if now.Kind != kind || !ref.reaches(generated) {
				continue
			}
			fix := "teach kustomize this field with a nameReference under configurations, or set disableNameSuffixHash"
			if now.Namespace != object.Root.Ref().Namespace && c.types.ofObject(object.Root) != nil {
				fix = "give the generator and the object the same namespace"
			}
			c.report(node.At, fix, "%s of %s still says %s, but the generated %s is named %s", above.PathOf(node), object.Root.Ref(), node.Value, kind, now.Name)
		}
	})
}
