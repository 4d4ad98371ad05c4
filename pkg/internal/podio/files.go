package podio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	// cat prints nothing between files, so kz has it print this one: a single line that any Linux container has.
	separatorFile = "/proc/version"
	separatorSize = 512
	// The arguments of an exec travel in its URL.
	maxArgumentBytes = 48 << 10
)

// File is the content of a file in a container. Its Err is [fs.ErrNotExist] if no file is at that path.
type File struct {
	Content []byte
	Err     error
}

// ReadFiles reads files with one exec of cat, unless they are too many for one, and returns them in order.
// It gives up on more than limit bytes.
func ReadFiles(ctx context.Context, cluster *kube.Cluster, in Container, paths []string, limit int) ([]File, error) {
	var files []File
	for _, batch := range batches(paths) {
		arguments := []string{separatorFile}
		for _, path := range batch {
			arguments = append(arguments, path, separatorFile)
		}
		out, err := cat(ctx, cluster, in, arguments, limit+separatorSize*(len(batch)+1))
		if err != nil {
			return nil, err
		}
		read, ok := out.split(batch)
		if !ok {
			if read, err = readEach(ctx, cluster, in, batch, limit); err != nil {
				return nil, err
			}
		}
		files = append(files, read...)
	}
	return files, nil
}

// readEach is for when the separator is missing, or is part of a file.
func readEach(ctx context.Context, cluster *kube.Cluster, in Container, paths []string, limit int) ([]File, error) {
	files := make([]File, len(paths))
	for i, path := range paths {
		out, err := cat(ctx, cluster, in, []string{path}, limit)
		if err != nil {
			return nil, err
		}
		files[i] = out.file(path, out.stdout, 1)
		limit -= len(out.stdout)
	}
	return files, nil
}

func batches(paths []string) [][]string {
	var all [][]string
	room := 0
	for _, path := range paths {
		size := len(path) + len(separatorFile) + 2*len("&command=")
		if room < size {
			all, room = append(all, nil), maxArgumentBytes
		}
		all[len(all)-1], room = append(all[len(all)-1], path), room-size
	}
	return all
}

// split cuts the output at the separator, which is also its first line.
func (o output) split(paths []string) ([]File, bool) {
	end := bytes.IndexByte(o.stdout, '\n')
	if end < 1 || strings.Contains(o.stderr, separatorFile) {
		return nil, false
	}
	parts := bytes.Split(o.stdout[end+1:], o.stdout[:end+1])
	if len(parts) != len(paths)+1 || len(parts[len(paths)]) > 0 {
		return nil, false
	}
	errorLines := strings.Count(o.stderr, "\n")
	for _, path := range paths {
		if _, ok := o.errorFor(path); ok {
			errorLines--
		}
	}
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i] = o.file(path, parts[i], errorLines)
	}
	return files, true
}

// file tells an empty file from one that cat could not read. unexplained counts the errorLines that name no file.
func (o output) file(path string, content []byte, unexplained int) File {
	cause, named := o.errorFor(path)
	switch {
	case slices.Contains([]string{"No such file or directory", "Not a directory", "Is a directory"}, cause):
		return File{Err: fs.ErrNotExist}
	case named:
		return File{Err: fmt.Errorf("cat cannot read it: %s", strings.ToLower(cause))}
	case o.failed && unexplained > 0 && len(content) == 0:
		return File{Err: errors.New("cat cannot read it")}
	}
	return File{Content: content}
}

// errorFor finds what cat said of a path: "cat: PATH: CAUSE" from GNU, "cat: can't open 'PATH': CAUSE" from BusyBox.
func (o output) errorFor(path string) (cause string, ok bool) {
	for _, named := range []string{"cat: " + path + ": ", " '" + path + "': "} {
		if _, rest, found := strings.Cut(o.stderr, named); found {
			cause, _, _ = strings.Cut(rest, "\n")
			cause, _, _ = strings.Cut(cause, " (os error ") // The Rust cat may add the number.
			return cause, true
		}
	}
	return "", false
}
