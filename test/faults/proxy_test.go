package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// step names a request of a ship so that another run of the same ship has it too.
type step struct {
	action string // as in "patch-deployments-dry-run"
	nth    int
}

func (s step) String() string { return fmt.Sprintf("%s-%d", s.action, s.nth) }

func (s step) isWatch() bool { return strings.HasPrefix(s.action, "watch-") }

func (s step) isWrite() bool {
	return !s.isWatch() && !strings.HasPrefix(s.action, "get-") && !strings.HasSuffix(s.action, "-dry-run")
}

// actionOf leaves out the names of namespace and object, which differ between runs.
func actionOf(request *http.Request) string {
	words, query := []string{strings.ToLower(request.Method)}, request.URL.Query()
	if query.Get("watch") == "true" {
		words[0] = "watch"
	}
	path := strings.Split(strings.Trim(request.URL.Path, "/"), "/")
	if prefix := map[string]int{"api": 2, "apis": 3}[path[0]]; len(path) > prefix {
		path = path[prefix:]
	}
	if path[0] == "namespaces" && len(path) > 2 {
		path = path[2:]
	}
	words = append(words, path[0])
	if len(path) > 2 {
		words = append(words, path[2])
	}
	if query.Has("dryRun") {
		words = append(words, "dry-run")
	}
	return strings.Join(words, "-")
}

// proxy notes the requests of a ship, and has one of them meet a fault.
type proxy struct {
	upstream http.Handler
	fault    fault
	at       step
	killKz   func()

	mu     sync.Mutex
	steps  []step
	counts map[string]int
	struck string // method and path of the request that met the fault
}

func (p *proxy) serve(w http.ResponseWriter, request *http.Request) {
	if p.strikes(request) {
		p.fault.inject(p, w, request)
	} else {
		p.upstream.ServeHTTP(w, request)
	}
}

// strikes notes a request, and reports whether the fault is for it.
func (p *proxy) strikes(request *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	action, address := actionOf(request), request.Method+" "+request.URL.Path
	p.counts[action]++
	current := step{action, p.counts[action]}
	p.steps = append(p.steps, current)
	if current == p.at {
		p.struck = address
		return true
	}
	return p.fault.lasts && address == p.struck
}

// seen returns the requests so far, and whether one met the fault.
func (p *proxy) seen() (steps []step, struck bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.steps, p.struck != ""
}
