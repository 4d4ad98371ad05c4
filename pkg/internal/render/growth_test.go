package render

import (
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/mergeschema"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/test/growth"
)

// Wide input takes paths of its own. Each shape is built just large enough for those, as the library is slow.
func TestWideInputBuildsAsInTheLibrary(t *testing.T) {
	for _, shape := range growth.Shapes() {
		if shape.Refusal != "" || shape.Args[1] != "." {
			continue
		}
		t.Run(shape.Name, func(t *testing.T) {
			rendertest.Write(t, shape.Archive(min(max(shape.Size/6, 25), 300)))
			if problem, built := difference(".", Options{}, mergeschema.WithSmall); problem != "" || !built {
				t.Errorf("built: %t; %s", built, problem)
			}
		})
	}
}

func TestInputThatMultipliesIsRefused(t *testing.T) {
	for _, shape := range growth.Shapes() {
		if shape.Refusal == "" || shape.Args[0] != "build" {
			continue
		}
		t.Run(shape.Name, func(t *testing.T) {
			rendertest.Write(t, shape.Archive(shape.Size))
			if _, err := Build(".", Options{}); err == nil || !strings.Contains(err.Error(), shape.Refusal) {
				t.Errorf("got %v, want %q", err, shape.Refusal)
			}
		})
	}
}
