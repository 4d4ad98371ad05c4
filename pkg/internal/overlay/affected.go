package overlay

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
)

// Inputs says whether the files that an overlay's render reads have changed.
type Inputs int

// The answers, from the weakest.
const (
	InputsSame Inputs = iota
	// InputsUnknown is for an overlay that may read more than its kustomizations name. Only its output tells.
	InputsUnknown
	InputsChanged
)

// inputComparer compares two versions of the files that kustomizations name. It compares content, so it
// does not depend on what Git's index says. Only one goroutine may use it.
type inputComparer struct {
	old     *render.Tree
	current layout
	layers  map[string]Inputs
}

// entry compares a file, or a layer with all those below it.
func (c *inputComparer) entry(path string) Inputs {
	dir, isDir, _ := c.current.tree.Resolve(path)
	switch was, _, _ := c.old.Resolve(path); {
	case !isDir:
		return changedIf(c.fileDiffers(path))
	case was != dir:
		return InputsChanged
	}
	if _, known := c.layers[dir]; !known {
		c.layers[dir] = InputsUnknown // This is what a cycle comes to.
		c.layers[dir] = c.layer(dir)
	}
	return c.layers[dir]
}

func (c *inputComparer) layer(dir string) Inputs {
	outline := c.current.outlines.of(c.current.tree, dir)
	if outline == nil {
		return changedIf(kustomizationIn(c.old, dir) != "")
	}
	if slices.ContainsFunc(outline.files, func(file string) bool { return c.fileDiffers(within(dir, file)) }) ||
		slices.ContainsFunc(outline.charts, func(chart string) bool { return c.folderDiffers(within(dir, chart), map[string]bool{}) }) {
		return InputsChanged
	}
	inputs := InputsSame
	if outline.open {
		inputs = InputsUnknown
	}
	for _, entry := range outline.entries {
		inputs = max(inputs, c.entry(within(dir, entry)))
	}
	return inputs
}

// fileDiffers is false for what names no file in either version, such as a URL or an inline patch.
func (c *inputComparer) fileDiffers(path string) bool {
	is, _, isErr := c.current.tree.Resolve(path)
	was, _, wasErr := c.old.Resolve(path)
	if isErr != nil || wasErr != nil {
		// The old version has errors of its own for a submodule that cannot be read.
		return isErr == nil || !errors.Is(wasErr, fs.ErrNotExist)
	}
	now, isErr := c.current.tree.ReadFile(is)
	then, wasErr := c.old.ReadFile(was)
	return is != was || isErr != nil || wasErr != nil || !bytes.Equal(now, then)
}

func (c *inputComparer) folderDiffers(path string, seen map[string]bool) bool {
	dir, isDir, _ := c.current.tree.Resolve(path)
	if was, _, _ := c.old.Resolve(path); !isDir || was != dir {
		return c.fileDiffers(path)
	} else if seen[dir] {
		return false
	}
	seen[dir] = true
	now, isErr := c.current.tree.ReadDir(dir)
	then, wasErr := c.old.ReadDir(dir)
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(now, then))))
	return isErr != nil || wasErr != nil || slices.ContainsFunc(names, func(name string) bool { return c.folderDiffers(filepath.Join(dir, name), seen) })
}

func changedIf(differs bool) Inputs {
	if differs {
		return InputsChanged
	}
	return InputsSame
}
