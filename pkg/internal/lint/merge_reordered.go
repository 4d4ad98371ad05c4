package lint

import (
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// mergeReordered finds where it matters that a merge puts the patch's items first.
func mergeReordered(c *checker) {
	c.walkMerges(func(s site) bool {
		switch {
		case s.replacedOnPurpose():
			return false
		case !s.patch.Is(trace.List):
		case s.key() == "env":
			c.checkEnvOrder(s)
		case s.key() == "initContainers":
			c.checkInitOrder(s)
		}
		return true
	})
}

func (c *checker) checkEnvOrder(s site) {
	before, after, final := orderOf(s.before), orderOf(s.after), orderOf(s.final)
	for _, item := range s.patch.Items() {
		name := item.Name()
		for _, used := range final.variablesOf(name) {
			wasBroken := before.isAhead(name, used) && slices.Contains(before.variablesOf(name), used)
			if before.has(used) && after.isAhead(name, used) && final.isAhead(name, used) && !wasBroken {
				c.report(item.At, "list '- name: "+used+"' before it in the patch",
					"the merge puts %s ahead of %s in %s, so $(%s) is not expanded", name, used, s, used)
			}
		}
	}
}

func (c *checker) checkInitOrder(s site) {
	after, final := orderOf(s.after), orderOf(s.final)
	// passed has, for each container, the one that stood before it and now stands last.
	passed, last := map[string]string{}, ""
	for _, item := range s.before.Items() {
		name := item.Name()
		if _, repeated := passed[name]; !repeated {
			passed[name] = last
		}
		if final.has(name) && (last == "" || after.isAhead(last, name)) {
			last = name
		}
	}
	for _, item := range s.patch.Items() {
		if name := item.Name(); after.isAhead(name, passed[name]) && final.isAhead(name, passed[name]) {
			c.report(item.At, "list all init containers in the patch, by name and in their order",
				"the merge moves %s ahead of %s in %s, so it runs first", name, passed[name], s)
		}
	}
}

// order is a list of named items, and where each name stands first.
type order struct {
	list  *trace.Node
	index map[string]int
}

func orderOf(list *trace.Node) order {
	o := order{list: list, index: make(map[string]int, len(list.Items()))}
	for i, item := range slices.Backward(list.Items()) {
		o.index[item.Name()] = i
	}
	delete(o.index, "")
	return o
}

func (o order) has(name string) bool {
	_, found := o.index[name]
	return found
}

func (o order) isAhead(first, second string) bool {
	return o.has(first) && o.index[first] < o.index[second]
}

// variablesOf returns the names that an env entry refers to.
func (o order) variablesOf(name string) []string {
	if !o.has(name) {
		return nil
	}
	return variablesIn(o.list.Item(o.index[name]).Get("value").Text())
}
