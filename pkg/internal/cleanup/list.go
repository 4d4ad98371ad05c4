package cleanup

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// list is one resource in one namespace, or in all of them.
type list struct {
	kube.Resource
	namespace string
}

func (l list) place() string {
	if l.namespace == "" {
		return "all namespaces"
	}
	return "namespace " + l.namespace
}

// lists returns those that cover some built-in kinds in some namespaces.
func (d *Decisions) lists(kinds []schema.GroupKind, namespaces []string) []list {
	var lists []list
	for _, namespace := range namespaces {
		for _, kind := range kinds {
			if versions := d.catalog.Versions(kind); len(versions) > 0 {
				lists = append(lists, list{Resource: versions[0], namespace: namespace})
			}
		}
	}
	return lists
}

// readAll reads, in parallel, lists that clean-up cannot do without. Its error names the missing permissions together.
func readAll(lists []list, read func(list) error) error {
	errs := kube.EachError(lists, func(_ int, l list) error { return read(l) })
	first := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if first < 0 {
		return nil
	}
	failed := lists[first]
	if !apierrors.IsForbidden(errs[first]) {
		return fmt.Errorf("cannot list %s in %s: %w; kz deletes nothing that may be in use, so try again",
			failed.GroupResource(), failed.place(), errs[first])
	}
	var forbidden []string
	for i, l := range lists {
		if l.namespace == failed.namespace && apierrors.IsForbidden(errs[i]) {
			forbidden = append(forbidden, l.GroupResource().String())
		}
	}
	return fmt.Errorf("cannot tell what is in use: you may not list %s in %s; kz deletes nothing without that, so ask for the verb \"list\" on them",
		strings.Join(forbidden, ", "), failed.place())
}
