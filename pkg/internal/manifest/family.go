package manifest

import "regexp"

// kustomize writes ten hexadecimal digits, with 0, 1, 3, a and e turned into g, h, k, m and t.
var hashedName = regexp.MustCompile(`^(.+)-([2456789bcdfghkmt]{10})$`)

// SplitHash splits a name into its family and what has the shape of kustomize's hash suffix.
// The shape alone does not prove that kustomize made the name.
func SplitHash(name string) (family, hash string, ok bool) {
	match := hashedName.FindStringSubmatch(name)
	if match == nil {
		return name, "", false
	}
	return match[1], match[2], true
}

// Family returns the identity that all generations of a generated object share.
func (r Ref) Family() Ref {
	r.Name, _, _ = SplitHash(r.Name)
	return r
}
