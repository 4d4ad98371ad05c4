package overlay

import (
	"fmt"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
)

// Renders lets the loads of one [Source] share a render, so that a chart or a plugin gives every cluster the same
// objects. Each load still gets copies of its own. The zero value is ready, and safe for concurrent use.
type Renders struct{ byImages sync.Map }

// of renders a source, unless that was done with the same images. A nil Renders shares nothing.
func (r *Renders) of(from Source) (*render.Result, error) {
	if r == nil {
		return from.render()
	}
	once, _ := r.byImages.LoadOrStore(fmt.Sprint(from.Images.toSet()), sync.OnceValues(from.render))
	result, _ := once.(func() (*render.Result, error))
	return result()
}
