package render

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// object is an object under way, with the identities that the library would compute again each time.
type object struct {
	res   *resource.Resource
	facts *trace.Object
	identities

	weight weight
	spare  yamldoc.Spare
	// order grows along its set's list.
	order   int
	deleted bool
	// annotated is true when no step has touched it since a transformer was last named on it.
	annotated bool
}

type identities struct {
	id      resid.ResId
	earlier []resid.ResId
}

func identify(res *resource.Resource) identities {
	return identities{id: res.CurId(), earlier: res.PrevIds()}
}

// first returns the identity that an object was declared with.
func (i identities) first() resid.ResId {
	if len(i.earlier) > 0 {
		return i.earlier[0]
	}
	return i.id
}

func (i identities) all() []resid.ResId { return append(slices.Clip(i.earlier), i.id) }

func (i identities) ever(matches func(resid.ResId) bool) bool {
	return matches(i.id) || slices.ContainsFunc(i.earlier, matches)
}

// hasNotedIdentity reports whether the last earlier identity is the current one. To note it again would only add work.
func (i identities) hasNotedIdentity() bool {
	last := len(i.earlier) - 1
	return last >= 0 && i.earlier[last].Name == i.id.Name && i.earlier[last].Kind == i.id.Kind && i.earlier[last].Namespace == i.id.EffectiveNamespace()
}

// identity is what no two objects may share.
type identity struct{ group, version, kind, namespace, name string }

func identityOf(id resid.ResId) identity {
	return identity{id.Group, id.Version, id.Kind, id.EffectiveNamespace(), id.Name}
}

// set is an ordered list of objects, indexed by identity and by every name that they have had.
type set struct {
	list    []*object
	byName  map[string][]*object
	holders map[identity]int
	// repeats counts the objects whose identity another has too. Only some steps object to that.
	repeats int
	deleted int
	added   int
	// byTrait is nil until there have been many searches.
	byTrait  index[trait]
	searches int
	// prefixes are the lengths of the starts of names that byTrait has.
	prefixes []int
}

func newSet() *set { return &set{byName: map[string][]*object{}, holders: map[identity]int{}} }

func (s *set) all() []*object {
	if s.deleted > 0 {
		s.list, s.deleted = slices.DeleteFunc(slices.Clone(s.list), isDeleted), 0
	}
	return s.list
}

func isDeleted(o *object) bool { return o.deleted }

// add appends an object, and returns the one that has its identity already, if any.
func (s *set) add(o *object) (holder *object) {
	if s.holders[identityOf(o.id)] > 0 {
		return s.holding(o.id)[0]
	}
	o.order, s.added = s.added, s.added+1
	s.list = append(s.list, o)
	s.count(o.id, 1)
	s.index(o, nil)
	s.refile(o)
	return nil
}

func (s *set) count(id resid.ResId, change int) {
	key := identityOf(id)
	was := s.holders[key]
	s.repeats += max(was+change-1, 0) - max(was-1, 0)
	if s.holders[key] = was + change; was+change == 0 {
		delete(s.holders, key)
	}
}

// index files an object under those of its names that it is not filed under yet.
func (s *set) index(o *object, filed []resid.ResId) {
	for _, id := range o.all() {
		if !slices.ContainsFunc(filed, func(other resid.ResId) bool { return other.Name == id.Name }) {
			s.byName[id.Name], filed = append(s.byName[id.Name], o), append(filed, id)
		}
	}
}

func (s *set) rename(o *object, to identities) {
	from := o.identities
	if o.identities = to; from.id != to.id {
		s.count(from.id, -1)
		s.count(to.id, 1)
		s.index(o, from.all())
	}
	s.refile(o)
}

func (s *set) remove(o *object) {
	o.deleted, s.deleted = true, s.deleted+1
	s.count(o.id, -1)
}

// named returns the objects that have or had a name and match, in order.
func (s *set) named(name string, matches func(*object) bool) []*object {
	var found []*object
	for _, o := range s.byName[name] {
		if !o.deleted && matches(o) {
			found = append(found, o)
		}
	}
	return inOrder(found)
}

func inOrder(objects []*object) []*object {
	slices.SortFunc(objects, func(a, b *object) int { return cmp.Compare(a.order, b.order) })
	return slices.Compact(objects)
}

func (s *set) holding(id resid.ResId) []*object {
	return s.named(id.Name, func(o *object) bool { return id.Equals(o.id) })
}

// everHolding returns the objects that have or had an identity.
func (s *set) everHolding(id resid.ResId) []*object {
	return s.named(id.Name, func(o *object) bool { return o.ever(id.Equals) })
}

// firstRepeat returns objects that share an identity, or nil.
func (s *set) firstRepeat() []*object {
	if s.repeats > 0 {
		for _, o := range s.all() {
			if s.holders[identityOf(o.id)] > 1 {
				return s.holding(o.id)
			}
		}
	}
	return nil
}
