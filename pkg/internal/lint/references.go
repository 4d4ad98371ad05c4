package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// reference is a value that names another object.
type reference struct {
	from *trace.Object
	name *trace.Node
	// key is the key that says that this is a reference, such as secretRef or configMapName.
	key string
	// kind, namespace and dataKey are the fields beside the name, if it has them.
	kind, namespace, dataKey *trace.Node
	// group is the API group that stands beside the name, or "".
	group string
}

// referenceAt takes a text for a reference under the key that it stands under, or, if that is 'name', the one above.
// It returns false in the maps whose keys the user makes up.
func referenceAt(object *trace.Object, node *trace.Node, above trace.Trail) (reference, bool) {
	if slices.ContainsFunc(above, func(parent *trace.Node) bool {
		return slices.Contains([]string{"labels", "matchLabels", "nodeSelector", "selector", "data", "stringData"}, parent.Key) && parent.Is(trace.Map)
	}) {
		return reference{}, false
	}
	ref := reference{from: object, name: node, key: above.KeyOf(node)}
	parent := above.Up(1)
	if node.Key == "name" && len(above) > 1 {
		ref.key = above[:len(above)-1].KeyOf(parent)
		ref.kind, ref.namespace, ref.dataKey = parent.Get("kind"), parent.Get("namespace"), parent.Get("key")
		ref.group = cmp.Or(parent.Get("group").Text(), parent.Get("apiGroup").Text(), parent.GVK().Group)
	} else if stem, ok := strings.CutSuffix(node.Key, "Name"); ok {
		ref.kind, ref.namespace = parent.Get(stem+"Kind"), parent.Get(stem+"Namespace")
	}
	return ref, len(above) != 2 || parent.Key != "metadata"
}

// wantedNamespace returns where the reference looks, or "" if that is left to the cluster.
func (r reference) wantedNamespace() string {
	return cmp.Or(r.namespace.Text(), r.from.Root.Ref().Namespace)
}

// reaches reports whether the reference looks where an object is, or names a namespace that it was in.
func (r reference) reaches(object *trace.Object) bool {
	return mayBeSame(object.Root.Ref().Namespace, r.wantedNamespace()) ||
		r.namespace.Text() != "" && slices.Contains(object.Namespaces(), r.namespace.Text())
}

// configKind returns ConfigMap or Secret if the reference is to one, else "".
func (r reference) configKind() string {
	if kind := r.kind.Text(); kind == manifest.ConfigMap.Kind || kind == manifest.Secret.Kind {
		return kind
	} else if kind != "" {
		return ""
	}
	stem := strings.ToLower(r.key)
	for _, ending := range []string{"s", "name", "keyref", "ref", "-", "_"} {
		stem = strings.TrimSuffix(stem, ending)
	}
	switch {
	case strings.HasSuffix(stem, "configmap"):
		return manifest.ConfigMap.Kind
	case strings.HasSuffix(stem, "secret"), r.key == "certificateRefs", r.key == "credentialName":
		return manifest.Secret.Kind
	}
	return ""
}

// fixFor says how to make kustomize update a reference to an object. If nothing else helps, the user can do 'otherwise'.
func (c *checker) fixFor(ref reference, path trace.Path, to manifest.Ref, otherwise string) string {
	var keys []string
	for _, segment := range path {
		if !segment.Item {
			keys = append(keys, segment.Key)
		}
	}
	from, joined := ref.from.Root.GVK(), strings.Join(keys, "/")
	known := slices.ContainsFunc(c.NameFields, func(field trace.NameField) bool {
		in := field.In
		return field.Kind == to.Kind && (field.Path == joined || field.Path+"/name" == joined) &&
			cmp.Or(in.Group, from.Group) == from.Group && cmp.Or(in.Version, from.Version) == from.Version && cmp.Or(in.Kind, from.Kind) == from.Kind
	})
	const teach = "tell kustomize about this field with a nameReference under configurations"
	apart := cmp.Or(to.Namespace, "default") != cmp.Or(ref.from.Root.Ref().Namespace, "default")
	switch sameNamespace := "give " + to.Kind + "/" + to.Name + " and " + ref.from.Root.Ref().String() + " the same namespace"; {
	case known && apart:
		return sameNamespace + ": kustomize knows this field, but looks only there"
	case known:
		return "check the group and version in the nameReference for this field, or " + otherwise
	case apart && ref.namespace == nil:
		return teach + ", and " + sameNamespace
	}
	return teach + ", or " + otherwise
}

// directory finds shipped objects by name.
type directory struct {
	// current has each object under its name and namespace, and under its name and anyNamespace.
	current map[placedName][]*trace.Object
	former  map[string][]*trace.Object
}

type placedName struct{ name, namespace string }

const anyNamespace = "*"

// newDirectory files under its former names each object for which renamed is true.
func newDirectory(objects []*trace.Object, renamed func(*trace.Object) bool) directory {
	d := directory{current: map[placedName][]*trace.Object{}, former: map[string][]*trace.Object{}}
	for _, object := range objects {
		ref := object.Root.Ref()
		for _, key := range []placedName{{ref.Name, ref.Namespace}, {ref.Name, anyNamespace}} {
			d.current[key] = append(d.current[key], object)
		}
		if renamed(object) {
			for _, name := range object.Names() {
				d.former[name] = append(d.former[name], object)
			}
		}
	}
	return d
}

// resolves reports whether a shipped object of a kind that fits has the name, where a reference looks for it.
func (d directory) resolves(fits func(kind string) bool, namespace, name string) bool {
	has := func(namespace string) bool {
		return slices.ContainsFunc(d.current[placedName{name, namespace}], func(object *trace.Object) bool { return fits(object.Root.GVK().Kind) })
	}
	return has(cmp.Or(namespace, anyNamespace)) || has("")
}

func isKind(wanted string) func(string) bool { return func(kind string) bool { return kind == wanted } }

// mayBeSame reports whether two namespaces can be one in the cluster, where "" becomes that of the context.
func mayBeSame(a, b string) bool { return a == b || a == "" || b == "" }
