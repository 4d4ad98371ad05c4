package render

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/fieldspecs"
)

// ErrNeedsDisk ends a build that would run helm or a plugin on files that are not on the disk.
var ErrNeedsDisk = errors.New("a program of this build reads the disk itself")

// FileSystem holds the files of a tree. Its paths are absolute and clean.
type FileSystem interface {
	// Resolve returns a path without links, and whether it is a folder. The other methods take only such paths.
	Resolve(path string) (resolved string, isDir bool, err error)
	ReadFile(path string) ([]byte, error)
	ReadDir(path string) ([]string, error)
}

// Tree is what the builds of many overlays share: each file is read once, and each base rendered once.
// It is safe for concurrent use.
type Tree struct {
	files  FileSystem
	onDisk bool
	// paths has only what exists, as helm may download a chart later.
	paths     sync.Map
	contents  sync.Map
	keptBytes atomic.Int64

	configs *fieldspecs.Merger
	// sharesBases is false for the tree of one build.
	sharesBases bool
	bases       sync.Map
	keptValues  atomic.Int64
}

// Past this size, a tree keeps no more files in memory.
const maxKeptBytes = 128 << 20

type resolvedPath struct {
	path  string
	isDir bool
}

// NewTree returns a tree of some files, or with nil of the disk.
func NewTree(files FileSystem) *Tree {
	t := &Tree{files: files, onDisk: files == nil, configs: fieldspecs.NewMerger(), sharesBases: true}
	if t.onDisk {
		t.files = diskFiles{t}
	}
	return t
}

// Resolve returns an absolute path without links, and whether it is a folder.
func (t *Tree) Resolve(path string) (resolved string, isDir bool, err error) {
	if known, ok := t.paths.Load(path); ok {
		return known.(resolvedPath).path, known.(resolvedPath).isDir, nil
	}
	if resolved, isDir, err = t.files.Resolve(path); err == nil {
		t.paths.Store(path, resolvedPath{resolved, isDir})
	}
	return resolved, isDir, err
}

// ReadFile returns a file's content, which the caller must not change.
func (t *Tree) ReadFile(path string) ([]byte, error) {
	resolved, _, err := t.Resolve(path)
	if err != nil && t.onDisk {
		return readBounded(path) // A link to a pipe, such as /dev/stdin, leads to no path.
	} else if err != nil {
		return nil, err
	}
	if known, ok := t.contents.Load(resolved); ok {
		return known.([]byte), nil
	}
	data, err := t.files.ReadFile(resolved)
	if err == nil && t.keptBytes.Add(int64(len(data))) <= maxKeptBytes {
		t.contents.Store(resolved, slices.Clone(data)) // The buffer of a small file is mostly empty.
	}
	return data, err
}

// ReadDir returns the names in a folder, in no order.
func (t *Tree) ReadDir(path string) ([]string, error) {
	path, _, err := t.Resolve(path)
	if err != nil {
		return nil, err
	}
	return t.files.ReadDir(path)
}

// diskFiles is the disk. It asks its tree about a path's folder, and so looks at each only once.
type diskFiles struct{ tree *Tree }

func (d diskFiles) Resolve(path string) (string, bool, error) {
	if dir := filepath.Dir(path); dir != path {
		dir, _, err := d.tree.Resolve(dir)
		if err != nil {
			return "", false, err
		}
		path = filepath.Join(dir, filepath.Base(path))
	}
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&(os.ModeSymlink|os.ModeIrregular) != 0 {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			info, err = os.Stat(path)
		}
	}
	return path, err == nil && info.IsDir(), err
}

func (diskFiles) ReadFile(path string) ([]byte, error) { return readBounded(path) }

func (diskFiles) ReadDir(path string) ([]string, error) {
	entries, err := os.ReadDir(path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
