package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// scan is one look through the cluster for whatever names a candidate.
type scan struct {
	plan       *Decisions
	namespaces []string

	mu         sync.Mutex
	references *references
	unlisted   []unlistedKind
}

func (d *Decisions) newScan() *scan {
	refs := make([]manifest.Ref, len(d.candidates))
	for i, c := range d.candidates {
		refs[i] = c.Ref
	}
	return &scan{plan: d, namespaces: d.options.scope(refs), references: newReferences(d.candidates)}
}

// read notes the references in one list, and shows each object to the visitors, one at a time.
func (s *scan) read(ctx context.Context, l list, visitors ...func(*unstructured.Unstructured)) error {
	return s.plan.cluster.List(ctx, l.Resource, l.namespace, func(object *unstructured.Unstructured) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.references.add(object)
		for _, visit := range visitors {
			visit(object)
		}
	})
}

func (s *scan) readWorkloads(ctx context.Context) error {
	return readAll(s.plan.lists(workloadKinds, s.namespaces), func(l list) error { return s.read(ctx, l) })
}

// readConfig reads the kinds being cleaned, since one of them may name another.
func (s *scan) readConfig(ctx context.Context, visitors ...func(*unstructured.Unstructured)) error {
	return readAll(s.plan.lists(s.plan.options.kinds(), s.namespaces), func(l list) error { return s.read(ctx, l, visitors...) })
}

// readOthers reads custom resources and the remaining built-in kinds. What it cannot list is noted, and is no error.
func (s *scan) readOthers(ctx context.Context) error {
	var owners sync.WaitGroup
	owners.Go(func() { s.readOwners(ctx) })
	kube.Each(otherSources(s.plan.catalog, s.plan.options.Secrets), func(_ int, resource kube.Resource) {
		if resource.Namespaced && !storesCustomObjects(resource.Group) {
			s.addUnlisted(unlistedKind{Resource: resource, err: s.readIn(ctx, resource, s.namespaces...)})
			return
		}
		// A custom resource, such as a Gateway, may name an object in another namespace.
		unlisted := unlistedKind{Resource: resource, err: s.readIn(ctx, resource, metav1.NamespaceAll)}
		if unlisted.err != nil && resource.Namespaced && !s.plan.options.AllNamespaces {
			err := s.readIn(ctx, resource, s.namespaces...)
			unlisted.err, unlisted.elsewhere = cmp.Or(err, unlisted.err), err == nil
		}
		s.addUnlisted(unlisted)
	})
	owners.Wait()
	return ctx.Err()
}

// readOwners learns which of the releases' other objects would be deleted together with a candidate.
func (s *scan) readOwners(ctx context.Context) {
	kube.Each(s.plan.lists(declaredKinds(s.plan.options), s.namespaces), func(_ int, l list) {
		err := s.plan.cluster.ListMetadata(ctx, l.Resource, l.namespace, func(object metav1.Object) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.references.addOwners(manifest.NewRef(l.GroupKind(), object.GetNamespace(), object.GetName()), object)
		})
		s.addUnlisted(unlistedKind{Resource: l.Resource, err: err})
	})
}

func (s *scan) readIn(ctx context.Context, resource kube.Resource, namespaces ...string) error {
	var forbidden error
	for _, namespace := range namespaces {
		switch err := s.read(ctx, list{Resource: resource, namespace: namespace}); {
		case apierrors.IsForbidden(err):
			forbidden = err // The other namespaces may still show a reference.
		// Not found means that the definition has just been deleted, and its objects with it.
		case err != nil && !apierrors.IsNotFound(err):
			return err
		}
	}
	return forbidden
}

// addUnlisted notes a kind if its list failed.
func (s *scan) addUnlisted(kind unlistedKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind.err != nil {
		s.unlisted = append(s.unlisted, kind)
	}
}

// notes says where the scan could not look.
func (s *scan) notes() []record.Note {
	const shown = 20
	var down []string
	for _, api := range s.plan.catalog.Unavailable {
		if storesCustomObjects(api.Group) {
			down = append(down, api.String())
		}
	}
	var notes []record.Note
	note := func(format string, names []string) {
		if len(names) > 0 {
			notes = append(notes, record.Note{Stage: record.StageCleanup, NotChecked: true, Message: fmt.Sprintf(format, manifest.List(names, shown))})
		}
	}
	here := namesOf(s.unlisted, func(u unlistedKind) bool { return u.isCustom() && u.Namespaced && !u.elsewhere })
	rest := namesOf(s.unlisted, func(u unlistedKind) bool { return !u.isCustom() || !u.Namespaced })
	note("references from %s, which cannot be listed", slices.Concat(here, rest)) // The likeliest to name one come first.
	note("references from %s in other namespaces, which cannot be listed", namesOf(s.unlisted, func(u unlistedKind) bool { return u.elsewhere }))
	note("references from the API %s, which is down", down)
	return notes
}
