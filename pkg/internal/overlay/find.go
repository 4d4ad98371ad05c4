package overlay

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
)

// IsMany reports whether a command's arguments are more than one plain DIR.
func IsMany(args []string) bool {
	_, isPattern := cutPattern(args[0])
	return len(args) > 1 || isPattern
}

// cutPattern returns the DIR of DIR/..., or else the argument.
func cutPattern(arg string) (dir string, isPattern bool) {
	if filepath.Base(arg) == "..." {
		return filepath.Dir(filepath.Clean(arg)), true
	}
	return arg, false
}

// Find returns a source for each overlay that the arguments name. Their renders share what they have in common.
func Find(args []string, from Source) ([]Source, error) {
	if from.Manifests != nil {
		from.Dir = args[0]
		return []Source{from}, nil
	}
	if IsMany(args) {
		from.Build.Tree = render.NewTree(nil)
	}
	dirs, err := findDirs(args, layout{from.Build.Tree, &outlines{}})
	sources := make([]Source, len(dirs))
	for i, dir := range dirs {
		sources[i] = from
		sources[i].Dir = dir
	}
	return sources, err
}

// findDirs returns each overlay once, whichever of some versions of the files has it.
func findDirs(args []string, versions ...layout) ([]string, error) {
	var dirs []string
	seen := map[string]bool{}
	for _, arg := range args {
		dir, isPattern := cutPattern(arg)
		root, found := source.Absolute(dir), []string{"."}
		if isPattern {
			var err error
			if found, err = findBelow(root, versions); err != nil {
				return nil, fmt.Errorf("%s: %w", arg, err)
			}
		}
		for _, inside := range found {
			if path := filepath.Join(root, inside); !seen[path] && isPattern {
				seen[path], dirs = true, append(dirs, filepath.Join(dir, inside))
			} else if !seen[path] {
				seen[path], dirs = true, append(dirs, dir)
			}
		}
	}
	return dirs, nil
}

func findBelow(root string, versions []layout) ([]string, error) {
	var found []string
	exists := false
	for _, version := range versions {
		if _, isDir, _ := version.tree.Resolve(root); isDir {
			deployable, err := version.deployable(root)
			if err != nil {
				return nil, err
			}
			found, exists = append(found, deployable...), true
		}
	}
	switch slices.Sort(found); {
	case !exists:
		return nil, errors.New("there is no such folder; check the path")
	case len(found) == 0:
		return nil, errors.New("no folder there has a kustomization.yaml that is not a Component; check the path")
	}
	return slices.Compact(found), nil
}

// layout is one version of a repository's kustomizations.
type layout struct {
	tree     *render.Tree
	outlines *outlines
}

// deployable returns the overlays below a folder, relative to it: those that have a kz.yaml,
// or are no Component and are used by no other.
func (l layout) deployable(root string) ([]string, error) {
	names := map[string]string{}
	if err := l.walk(root, ".", names); err != nil {
		return nil, err
	}
	dirs := slices.Sorted(maps.Keys(names))
	_ = parallel.Each(len(dirs), 8, func(i int) error { // The parsing takes most of the time.
		l.outlines.of(l.tree, dirs[i])
		return nil
	})
	used, reached := map[string]bool{}, map[string]bool{}
	for _, dir := range dirs {
		l.markBases(dir, used)
	}
	for _, dir := range dirs {
		if !used[dir] {
			reached[dir] = true
			l.markBases(dir, reached)
		}
	}
	var found []string
	for _, dir := range dirs {
		// Layers that only use each other are a cycle, which their renders will report.
		_, _, err := l.tree.Resolve(filepath.Join(dir, settings.FileName))
		if err == nil || !l.outlines.of(l.tree, dir).component && (!used[dir] || !reached[dir]) {
			found = append(found, names[dir])
		}
	}
	return found, nil
}

// walk notes the relative name of each folder that has a kustomization, by its resolved path.
// A link may be such a folder, but the walk goes no further through it.
func (l layout) walk(root, inside string, names map[string]string) error {
	path := filepath.Join(root, inside)
	resolved, isDir, _ := l.tree.Resolve(path)
	if !isDir || filepath.Base(inside) == ".git" {
		return nil
	}
	if _, named := names[resolved]; (!named || resolved == path) && kustomizationIn(l.tree, resolved) != "" {
		names[resolved] = inside
	}
	if resolved != path {
		return nil
	}
	children, err := l.tree.ReadDir(path)
	if err != nil {
		return fmt.Errorf("cannot look for overlays: %w; name the folders that you can read", err)
	}
	for _, child := range children {
		if err := l.walk(root, filepath.Join(inside, child), names); err != nil {
			return err
		}
	}
	return nil
}

// markBases marks each layer that a kustomization uses, at any depth.
func (l layout) markBases(dir string, marked map[string]bool) {
	outline := l.outlines.of(l.tree, dir)
	if outline == nil {
		return
	}
	for _, entry := range outline.entries {
		if base, isDir, _ := l.tree.Resolve(within(dir, entry)); isDir && !marked[base] {
			marked[base] = true
			l.markBases(base, marked)
		}
	}
}
