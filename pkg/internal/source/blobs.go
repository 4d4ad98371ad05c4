package source

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // Git names its objects so.
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// maxFileSize is more than a render takes.
const maxFileSize = 64 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)

// blobReader reads the files of one repository through one Git process, which starts at the first read.
type blobReader struct {
	ctx context.Context
	top string

	mu       sync.Mutex
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	stderr   bytes.Buffer
	err      error
}

// read returns a blob after the filters for its path, such as those for line endings and Git LFS. No path means no filters.
func (b *blobReader) read(id, path string) ([]byte, error) {
	if path == "" {
		text, err := git(b.ctx, b.top, nil, "cat-file", "blob", id)
		return []byte(text), err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return nil, b.err
	}
	inside, _ := filepath.Rel(b.top, path)
	data, err := b.ask(id + " " + strings.ReplaceAll(filepath.ToSlash(inside), "\n", "?"))
	if err != nil && !errors.Is(err, errTooLarge) {
		b.stop()
		if first, _, _ := strings.Cut(b.stderr.String(), "\n"); first != "" {
			err = errors.New(first)
		}
		b.err = fmt.Errorf("git cannot read the old %s: %w; check the clone, and its access to the remote", inside, err)
		return nil, b.err
	}
	return data, err
}

// ask follows each request with one for an object that does not exist. The answer to that marks the end of the content,
// as some versions of Git give the size from before the filters.
func (b *blobReader) ask(request string) ([]byte, error) {
	if err := b.start(); err != nil {
		return nil, err
	}
	marker := "no-" + rand.Text()
	if _, err := fmt.Fprintf(b.requests, "%s\n%s\n", request, marker); err != nil {
		return nil, err
	}
	header, err := b.replies.ReadString('\n')
	if err != nil || !strings.Contains(header, " blob ") {
		return nil, errors.New("the object is missing")
	}
	var content []byte
	for end := []byte(marker + " missing\n"); ; {
		switch line, err := b.replies.ReadSlice('\n'); {
		case bytes.Equal(line, end) && len(content) > maxFileSize:
			return nil, errTooLarge
		case bytes.Equal(line, end):
			return bytes.TrimSuffix(content, []byte("\n")), nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		case len(content) <= maxFileSize:
			content = append(content, line...)
		}
	}
}

func (b *blobReader) start() error {
	if b.process != nil {
		return nil
	}
	process := exec.CommandContext(b.ctx, "git", "cat-file", "--batch", "--filters")
	process.Dir, process.Stderr = b.top, &b.stderr
	requests, inErr := process.StdinPipe()
	replies, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	b.process, b.requests, b.replies = process, requests, bufio.NewReader(replies)
	return nil
}

func (b *blobReader) stop() {
	if b.process != nil {
		_, _ = b.requests.Close(), b.process.Wait()
		b.process = nil
	}
}

func (b *blobReader) failure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

func (b *blobReader) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	b.err = os.ErrClosed
}

// hasID reports whether Git would store some content under that name.
func hasID(data []byte, id string) bool {
	sum := sha256.New()
	if len(id) == 2*sha1.Size {
		sum = sha1.New() //nolint:gosec // As above.
	}
	fmt.Fprintf(sum, "blob %d\x00", len(data))
	sum.Write(data)
	return fmt.Sprintf("%x", sum.Sum(nil)) == id
}

func readSmallFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return nil, errTooLarge
	}
	return os.ReadFile(path)
}
