package cleanup

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// survey is one look through the cluster for whatever names a member.
type survey struct {
	plan       *Decisions
	namespaces []string

	mu         sync.Mutex
	references *references
	gaps       []gap
}

func (d *Decisions) newSurvey() *survey {
	refs := make([]manifest.Ref, len(d.members))
	for i, m := range d.members {
		refs[i] = m.Ref
	}
	return &survey{plan: d, namespaces: d.options.scope(refs), references: newReferences(d.members)}
}

// read notes the references in one list, and shows each object to the visitors, one at a time.
func (s *survey) read(ctx context.Context, l list, visitors ...func(*unstructured.Unstructured)) error {
	return s.plan.cluster.List(ctx, l.Resource, l.namespace, func(object *unstructured.Unstructured) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.references.add(object)
		for _, visit := range visitors {
			visit(object)
		}
	})
}

func (s *survey) readWorkloads(ctx context.Context) error {
	return readAll(s.plan.lists(workloadKinds, s.namespaces), func(l list) error { return s.read(ctx, l) })
}

// readConfig reads the kinds being cleaned, since one of them may name another.
func (s *survey) readConfig(ctx context.Context, visitors ...func(*unstructured.Unstructured)) error {
	return readAll(s.plan.lists(s.plan.options.kinds(), s.namespaces), func(l list) error { return s.read(ctx, l, visitors...) })
}

// readOthers reads custom resources and the remaining built-in kinds. What it cannot list is a gap, not an error.
func (s *survey) readOthers(ctx context.Context) error {
	kube.Each(otherSources(s.plan.catalog, s.plan.options.Secrets), func(_ int, resource kube.Resource) {
		switch {
		case !resource.Namespaced:
			if !s.canRead(ctx, resource, metav1.NamespaceAll) {
				s.addGap(gap{Resource: resource})
			}
		case !storesCustomObjects(resource.Group):
			if !s.canRead(ctx, resource, s.namespaces...) {
				s.addGap(gap{Resource: resource})
			}
		// A custom resource, such as a Gateway, may name an object in another namespace.
		case !s.canRead(ctx, resource, metav1.NamespaceAll):
			s.addGap(gap{Resource: resource, elsewhere: !s.plan.options.AllNamespaces && s.canRead(ctx, resource, s.namespaces...)})
		}
	})
	return ctx.Err()
}

func (s *survey) canRead(ctx context.Context, resource kube.Resource, namespaces ...string) bool {
	for _, namespace := range namespaces {
		// Not found means that the definition has just been deleted, and its objects with it.
		if err := s.read(ctx, list{Resource: resource, namespace: namespace}); err != nil && !apierrors.IsNotFound(err) {
			return false
		}
	}
	return true
}

func (s *survey) addGap(g gap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gaps = append(s.gaps, g)
}

// notes says where the survey could not look.
func (s *survey) notes() []record.Note {
	const shown = 8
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
	note("references from %s, which cannot be listed", namesOf(s.gaps, func(g gap) bool { return !g.elsewhere }))
	note("references from %s in other namespaces, which cannot be listed", namesOf(s.gaps, func(g gap) bool { return g.elsewhere }))
	note("references from the API %s, which is down", down)
	return notes
}
