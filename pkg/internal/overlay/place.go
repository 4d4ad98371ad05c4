package overlay

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
)

// Place returns the path by which a code host knows a file that an overlay has read: that from the top of the repository.
// For what is no file of the repository, such as a remote base, it returns the overlay's kustomization, and false.
func Place(file, dir string) (path string, isFile bool) {
	top := cmp.Or(source.TopOf("."), source.TopOf(dir))
	fromTop := func(file string) (string, bool) {
		info, err := os.Stat(file)
		if err != nil || info.IsDir() || top == "" {
			return file, err == nil && !info.IsDir()
		}
		inside, _ := filepath.Rel(top, source.Absolute(file))
		return inside, filepath.IsLocal(inside)
	}
	if path, isFile = fromTop(file); isFile {
		return path, true
	}
	if path, found := fromTop(filepath.Join(dir, kustomizationIn(render.NewTree(nil), source.Absolute(dir)))); found {
		return path, false
	}
	return cmp.Or(file, dir), true
}
