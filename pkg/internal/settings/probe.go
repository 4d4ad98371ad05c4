package settings

import (
	"net/http"
	"slices"
)

// MayWrite reports whether the probe could change something, so that it is not safe to send twice.
func (p Probe) MayWrite() bool {
	return p.IsCommand() || !slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions}, p.Method)
}
