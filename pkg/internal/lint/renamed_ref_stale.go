package lint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// renamedRefStale finds references and Service hosts that kept a name which a prefix, suffix or namespace changed.
func renamedRefStale(c *checker) {
	objects := newDirectory(c.Output, func(object *trace.Object) bool {
		return !object.Hashed && slices.ContainsFunc(object.History, renames)
	})
	if len(objects.former) == 0 {
		return
	}
	host := regexp.MustCompile(`(?:^|[^a-z0-9-])([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b`)
	kinds := []string{"service", "serviceaccount", "issuer", "store", "class", "role", "claim", "remote"}
	for _, object := range c.Output {
		if kind := strings.ToLower(object.Root.GVK().Kind); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	c.walkOutput(func(object *trace.Object, node *trace.Node, above trace.Trail) {
		if strings.Contains(node.Value, ".svc") {
			for _, match := range host.FindAllStringSubmatchIndex(node.Value, -1) {
				c.checkHost(objects, object, node, match)
			}
		}
		if len(objects.former[node.Value]) > 0 && !node.Secret {
			if ref, ok := referenceAt(object, node, above); ok && (ref.kind.Text() != "" || strings.HasSuffix(ref.key, "Ref") || strings.HasSuffix(ref.key, "Refs")) {
				c.checkReference(objects, ref, kindTest(ref, kinds), above.PathOf(node))
			}
		}
	})
}

func renames(change *trace.Change) bool {
	directive := change.Step.Directive
	return (directive == trace.NamePrefix || directive == trace.NameSuffix || directive == trace.Namespace) && change.Before.Ref() != change.After.Ref()
}

func (c *checker) checkReference(objects directory, ref reference, fits func(kind string) bool, path trace.Path) {
	name := ref.name.Value
	if objects.resolves(fits, ref.wantedNamespace(), name) {
		return
	}
	for _, renamed := range objects.former[name] {
		now := renamed.Root.Ref()
		if renamed == ref.from || !fits(now.Kind) || cmp.Or(ref.group, now.Group) != now.Group && now.Group != "" || !ref.reaches(renamed) {
			continue
		}
		fix := c.fixFor(ref, path, now, "write the new name")
		if now.Name != name {
			c.report(ref.name.At, fix, "%s of %s still says %s, but that %s is now named %s", path, ref.from.Root.Ref(), name, now.Kind, now.Name)
			return
		} else if ref.namespace != nil {
			c.report(ref.namespace.At, fix, "%s of %s looks in %s, but %s is now in %s", path, ref.from.Root.Ref(), ref.namespace.Text(), now, now.Namespace)
			return
		}
	}
}

// kindTest returns a test for the kinds that a reference may mean. A key that names none of the known kinds may mean any.
func kindTest(ref reference, known []string) func(kind string) bool {
	stem := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(ref.key, "s"), "Ref"))
	wanted := cmp.Or(ref.kind.Text(), ref.configKind(), map[string]string{"backend": "Service", "parent": "Gateway"}[stem])
	return func(kind string) bool {
		if wanted != "" {
			return kind == wanted
		}
		kind = strings.ToLower(kind)
		return strings.HasSuffix(stem, kind) || strings.HasSuffix(kind, stem) ||
			!slices.ContainsFunc(known, func(other string) bool { return strings.HasSuffix(stem, other) })
	}
}

// checkHost checks one match of NAME.NAMESPACE.svc in a text.
func (c *checker) checkHost(objects directory, from *trace.Object, text *trace.Node, match []int) {
	name, namespace := text.Value[match[2]:match[3]], text.Value[match[4]:match[5]]
	if objects.resolves(isKind(manifest.Service.Kind), namespace, name) {
		return
	}
	for _, service := range objects.former[name] {
		now, past := service.Root.Ref(), service.Namespaces()
		wasThere := slices.Contains(past, namespace) || slices.Contains(past, "") && (namespace == "default" || now.Namespace == "")
		if now.GroupKind() != manifest.Service || !wasThere {
			continue
		}
		old := name + "." + namespace + ".svc"
		if text.Secret {
			old = "the old host"
		}
		c.report(text.PositionOf(match[2]), "write the new host, or fill it in with a replacement",
			"%s still has %s, but that Service is now %s.%s.svc", from.Root.Ref(), old, now.Name, cmp.Or(now.Namespace, namespace))
		return
	}
}
