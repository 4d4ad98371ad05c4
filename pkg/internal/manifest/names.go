package manifest

import (
	"strconv"
	"strings"
)

// Names lists some objects of one kind, as in "Pod a" or "Pods a, b". Past ten it only counts them.
func Names(noun string, names []string) string {
	const maxListed = 10
	if len(names) != 1 {
		noun += "s"
	}
	list := noun + " " + strings.Join(names[:min(len(names), maxListed)], ", ")
	if more := len(names) - maxListed; more > 0 {
		list += " and " + strconv.Itoa(more) + " more"
	}
	return list
}
