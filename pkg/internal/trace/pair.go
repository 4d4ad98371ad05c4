package trace

import (
	"hash/maphash"
	"strconv"
)

// identifiers are the fields that tell the items of a list apart, the surest first.
var identifiers = [...]string{"mountPath", "devicePath", "containerPort", "name", "port", "ip", "topologyKey", "key"}

// PairItems returns, for each item of a list's later version, the index of the earlier item that it is, or -1.
func PairItems(before, after []*Node) []int {
	p := NewPairing(before, after)
	p.MatchEqual()
	p.Match(Identifiers, func(was, is int) bool { return SameItem(before[was], after[is]) })
	// In a list that kept its length, what is left was edited where it stands.
	p.MatchInPlace(func(int) bool { return len(before) == len(after) })
	return p.Origins
}

// Pairing finds the items of one version of a list in the next, by one test after another.
type Pairing struct {
	// Origins has, for each later item, the index of the earlier item that it is, or -1.
	Origins []int
	// Kept has, for each earlier item, whether it was found.
	Kept []bool

	before, after []*Node
	paired        int
}

// NewPairing returns a pairing with no pairs yet.
func NewPairing(before, after []*Node) *Pairing {
	p := &Pairing{Origins: make([]int, len(after)), Kept: make([]bool, len(before)), before: before, after: after}
	for i := range p.Origins {
		p.Origins[i] = -1
	}
	return p
}

func (p *Pairing) pair(was, is int) { p.Origins[is], p.Kept[was], p.paired = was, true, p.paired+1 }

// MatchEqual pairs the items that did not change.
func (p *Pairing) MatchEqual() {
	p.MatchInPlace(func(i int) bool { return Equal(p.before[i], p.after[i]) })
	p.Match(func(item *Node) []string { return []string{strconv.FormatUint(fingerprint(item), 36)} },
		func(was, is int) bool { return Equal(p.before[was], p.after[is]) })
}

// MatchInPlace pairs the items that have the same index, and pass a test.
func (p *Pairing) MatchInPlace(same func(i int) bool) {
	for i := range min(len(p.before), len(p.after)) {
		if p.Origins[i] < 0 && !p.Kept[i] && same(i) {
			p.pair(i, i)
		}
	}
}

// Match pairs each later item with the first earlier one that passes a test. When many items are left, it tests only
// those that share one of their terms.
func (p *Pairing) Match(terms func(item *Node) []string, same func(was, is int) bool) {
	const fewTests = 2500
	switch tests := (len(p.before) - p.paired) * (len(p.after) - p.paired); {
	case tests == 0:
		return
	case tests <= fewTests:
		terms = func(*Node) []string { return anyTerm }
	}
	candidates := map[string][]int{}
	for was, item := range p.before {
		if !p.Kept[was] {
			for _, term := range terms(item) {
				candidates[term] = append(candidates[term], was)
			}
		}
	}
	for is, item := range p.after {
		if p.Origins[is] < 0 {
			p.matchOne(is, candidates, terms(item), same)
		}
	}
}

var anyTerm = []string{""}

func (p *Pairing) matchOne(is int, candidates map[string][]int, terms []string, same func(was, is int) bool) {
	for _, term := range terms {
		for len(candidates[term]) > 0 && p.Kept[candidates[term][0]] {
			candidates[term] = candidates[term][1:]
		}
		for _, was := range candidates[term] {
			if !p.Kept[was] && same(was, is) {
				p.pair(was, is)
				return
			}
		}
	}
}

var seed = maphash.MakeSeed()

// fingerprint is the same for values that are [Equal].
func fingerprint(n *Node) uint64 {
	sum := maphash.String(seed, n.Text())
	for i, child := range n.Children {
		if n.Kind == Map {
			i = 0
		}
		if child.IsSet() {
			sum += (maphash.String(seed, child.Key) + uint64(i) | 1) * fingerprint(child)
		}
	}
	return sum
}

// Identifiers returns each field that may tell an item from the others of its list, as KEY=VALUE.
func Identifiers(item *Node) (terms []string) {
	for _, key := range identifiers {
		if value := item.Get(key).Text(); value != "" {
			terms = append(terms, key+"="+value)
		}
	}
	return terms
}

// SameItem reports whether two items of a list agree in the field that tells its items apart.
func SameItem(a, b *Node) bool {
	key := ItemKey(a, b)
	return key != "" && a.Get(key).Text() == b.Get(key).Text()
}

// ItemKey returns the field that tells two items of a list apart, or "" if they share none.
func ItemKey(a, b *Node) string {
	for _, key := range identifiers {
		if a.Get(key).Text() != "" && b.Get(key).Text() != "" {
			return key
		}
	}
	return ""
}

// ItemFinder looks up many items of one list, in a time that does not grow with the list.
type ItemFinder map[string][]*Node

// NewItemFinder returns a finder for a list's items.
func NewItemFinder(list *Node) ItemFinder {
	if len(list.Items()) == 0 {
		return nil
	}
	finder := ItemFinder{}
	for _, item := range list.Items() {
		for _, term := range Identifiers(item) {
			finder[term] = append(finder[term], item)
		}
	}
	return finder
}

// Find returns the item that is the [SameItem] as one of another list, or nil.
func (f ItemFinder) Find(other *Node) *Node {
	for _, term := range Identifiers(other) {
		for _, item := range f[term] {
			if SameItem(item, other) {
				return item
			}
		}
	}
	return nil
}
