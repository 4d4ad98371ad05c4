package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

type entryKind int

const (
	file entryKind = iota
	folder
	link
)

// entry is a file or a folder of a revision.
type entry struct {
	kind entryKind
	// names are those of a folder's entries.
	names []string
	id    string
	blobs *blobReader
	// err is why the content of a submodule is not known.
	err error
}

// list adds the entries of a repository's tree.
func (r *Revision) list(top, tree string) error {
	listing, err := git(r.ctx, top, nil, "ls-tree", "-r", "-t", "-z", tree)
	if err != nil {
		return err
	}
	blobs := &blobReader{ctx: r.ctx, top: top}
	r.repositories = append(r.repositories, blobs)
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		path := filepath.Join(top, name)
		fields, parent := strings.Fields(about), r.entries[filepath.Dir(path)]
		if len(fields) != 3 || parent == nil || !filepath.IsLocal(name) {
			continue
		}
		e := &entry{id: fields[2], blobs: blobs}
		r.entries[path], parent.names = e, append(parent.names, filepath.Base(path))
		switch fields[0] {
		case "040000":
			e.kind = folder
		case "120000":
			e.kind = link
		case "160000":
			e.kind, e.err = folder, r.listSubmodule(path, e.id)
		}
	}
	return nil
}

func (r *Revision) listSubmodule(dir, commit string) error {
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		return fmt.Errorf("the submodule %s is not checked out; run 'git submodule update --init --recursive'", filepath.Base(dir))
	}
	if r.list(dir, commit) != nil {
		return fmt.Errorf("the submodule %s lacks the commit %s; fetch it there", filepath.Base(dir), commit)
	}
	return nil
}

// Resolve returns an absolute path without links, and whether it is a folder.
// What Git has no word on is taken from the disk: paths outside the repository, and ignored ones.
func (r *Revision) Resolve(path string) (resolved string, isDir bool, err error) {
	const mostLinks = 40
	if path, err = r.follow(path, new(mostLinks)); err != nil {
		return "", false, err
	}
	if e := r.entries[path]; e != nil {
		return path, e.kind == folder, nil
	}
	info, err := os.Stat(path)
	if err != nil || r.Holds(path) && !r.isTemporary(path) && !r.ignores(path) {
		return "", false, &fs.PathError{Op: "open", Path: path, Err: syscall.ENOENT}
	}
	if resolved = Absolute(path); resolved != path {
		return r.Resolve(resolved)
	}
	return path, info.IsDir(), nil
}

// follow replaces the revision's own links in a path.
func (r *Revision) follow(path string, linksLeft *int) (string, error) {
	e := r.entries[path]
	if e == nil && path != filepath.Dir(path) {
		dir, err := r.follow(filepath.Dir(path), linksLeft)
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, filepath.Base(path))
		e = r.entries[path]
	}
	switch {
	case e == nil:
		return path, nil
	case e.kind != link:
		return path, e.err
	case *linksLeft == 0:
		return "", &fs.PathError{Op: "open", Path: path, Err: syscall.ELOOP}
	}
	*linksLeft--
	target, err := e.blobs.read(e.id, "")
	if err != nil {
		return "", err
	}
	if filepath.IsAbs(string(target)) {
		return r.follow(filepath.Clean(string(target)), linksLeft)
	}
	return r.follow(filepath.Join(filepath.Dir(path), string(target)), linksLeft)
}

// isTemporary is true for the clone of a remote base, where the folder for such files is inside the work tree.
func (r *Revision) isTemporary(path string) bool {
	temporary := Absolute(os.TempDir())
	return r.Holds(temporary) && r.entries[temporary] == nil && isWithin(path, temporary)
}

func (r *Revision) ignores(path string) bool {
	answer, known := r.ignored.Load(path)
	if !known {
		_, err := git(r.ctx, r.top, nil, "check-ignore", "--quiet", "--", path)
		answer = err == nil
		r.ignored.Store(path, answer)
	}
	return answer == true
}

// Tracks reports whether the revision itself has a path, or may have it.
func (r *Revision) Tracks(path string) bool {
	resolved, _, err := r.Resolve(path)
	return r.entries[resolved] != nil || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// ReadFile returns the content of a resolved path, as a checkout would write it.
func (r *Revision) ReadFile(path string) ([]byte, error) {
	switch e := r.entries[path]; {
	case e == nil:
		return readSmallFile(path)
	case e.kind == folder:
		return nil, &fs.PathError{Op: "read", Path: path, Err: syscall.EISDIR}
	default:
		// Most files have not changed, and a partial clone would fetch each one that it is asked for.
		if data, err := readSmallFile(path); err == nil && hasID(data, e.id) {
			return data, nil
		}
		return e.blobs.read(e.id, path)
	}
}

// ReadDir returns the names in a resolved folder.
func (r *Revision) ReadDir(path string) ([]string, error) {
	if e := r.entries[path]; e != nil {
		return e.names, nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}
