package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// envelopeSuffix turns a record's path into that of its signature.
const envelopeSuffix = ".dsse"

// ErrNotFound reports that no record has the ID.
var ErrNotFound = errors.New("no such record")

// File is a run's record on disk.
type File struct {
	path   string
	signer *Signer
}

// OpenFile writes a run's first record. An empty path means the user's state folder. The signer may be nil.
func OpenFile(path string, rec *record.Record, signer *Signer) (*File, error) {
	path, err := prepare(path, rec.ID)
	if err != nil {
		return nil, fmt.Errorf("cannot open the record: %w; choose another file with --record", err)
	}
	file := &File{path: path, signer: signer}
	if err := file.Save(rec); err != nil {
		return nil, fmt.Errorf("%w; choose another file with --record", err)
	}
	return file, nil
}

// prepare returns the file to write, with no earlier run's signature beside it.
func prepare(path, id string) (string, error) {
	if path == "" {
		folder, err := stateFolder()
		if err != nil {
			return "", err
		}
		return filepath.Join(folder, id+".json"), os.MkdirAll(folder, 0o700)
	}
	// A rename would put the record in place of a device or a link.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	path = linkTarget(path)
	if err := os.Remove(path + envelopeSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return path, nil
}

func linkTarget(path string) string {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}

func stateFolder() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(base, "kubectl-kz"), nil
}

// Save replaces the record in one step, so that a reader or a kill never meets half of one.
func (f *File) Save(rec *record.Record) error {
	durable := rec.Outcome != record.Running
	document, envelope, err := encodeRecord(rec, f.signer)
	// The envelope goes first, so that a finished record never lies beside an earlier one's.
	if err == nil && envelope != nil {
		err = replaceFile(f.path+envelopeSuffix, envelope, durable)
	}
	if err == nil {
		err = replaceFile(f.path, document, durable)
	}
	if err != nil {
		return fmt.Errorf("cannot write the record %s: %w", f.path, withoutPath(err))
	}
	return nil
}

func replaceFile(path string, content []byte, durable bool) error {
	next, err := os.CreateTemp(filepath.Dir(path), ".kz-*")
	if err != nil {
		return err
	}
	if _, err = next.Write(content); err == nil && durable {
		err = next.Sync()
	}
	if err = errors.Join(err, next.Close()); err == nil {
		err = os.Rename(next.Name(), path)
	}
	if err != nil {
		_ = os.Remove(next.Name()) // The first error is the one to tell.
	}
	return err
}

// ReadFile reads a record, with the signature beside it if there is one.
func ReadFile(path string) (*Stored, error) {
	place := "the record " + path
	document, err := readFile(path, maxSize)
	if err != nil {
		return nil, &UnreadableError{Place: place, Err: err}
	}
	envelopePath := linkTarget(path) + envelopeSuffix
	envelope, err := readFile(envelopePath, maxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, &UnreadableError{Place: "the signature " + envelopePath, Err: err}
	}
	return parseStored(place, document, envelope)
}

// FindLocal reads a record from the user's state folder, or returns [ErrNotFound].
func FindLocal(id string) (*Stored, error) {
	folder, err := stateFolder()
	if err != nil || id != filepath.Base(id) {
		return nil, ErrNotFound
	}
	path := filepath.Join(folder, id+".json")
	if _, err := os.Stat(path); err != nil {
		return nil, ErrNotFound
	}
	return ReadFile(path)
}

func readFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
		return nil, tooLarge(limit)
	}
	content, err := readBounded(file, limit)
	return content, withoutPath(err)
}

// withoutPath drops a path that the message names already, or that is a temporary file's.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// Paths returns those of the record and its signature. A run that keeps no file has none.
func (f *File) Paths() []string {
	if f == nil {
		return nil
	}
	return RecordPaths(f.path)
}

// RecordPaths returns the files that a record at this path takes: its own, and its signature's.
func RecordPaths(path string) []string { return []string{path, path + envelopeSuffix} }
