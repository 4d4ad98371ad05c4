package manifest

import "strconv"

// Count returns a number with its noun, such as "1 Pod" or "2 Pods".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
