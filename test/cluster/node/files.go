package node

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

type file struct {
	content string
	mode    int32
}

// files is a volume's content, by path.
type files map[string]file

// replace changes all files at once, in the kubelet's layout: each name is a link through ..data,
// and ..data is a link to a directory that is written afresh.
func (f files) replace(dir string, old files) error {
	fresh, err := os.MkdirTemp(dir, time.Now().UTC().Format("..2006_01_02_15_04_05."))
	if err != nil {
		return err
	}
	for path, file := range f {
		path = filepath.Join(fresh, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(file.content), 0o600), os.Chmod(path, fs.FileMode(file.mode))); err != nil {
			return err
		}
	}
	data := filepath.Join(dir, "..data")
	superseded, _ := os.Readlink(data) // empty the first time
	if err := errors.Join(os.Chmod(fresh, 0o755), os.Symlink(filepath.Base(fresh), data+"_tmp"), os.Rename(data+"_tmp", data)); err != nil {
		return err
	}

	var errs []error
	names, oldNames := f.topNames(), old.topNames()
	for name := range names {
		// A name may exist already: as an earlier link, or as the directory that a subPath made of it.
		if err := os.Symlink("..data/"+name, filepath.Join(dir, name)); !errors.Is(err, fs.ErrExist) {
			errs = append(errs, err)
		}
	}
	for name := range oldNames {
		if !names[name] {
			errs = append(errs, os.Remove(filepath.Join(dir, name)))
		}
	}
	if superseded != "" {
		errs = append(errs, os.RemoveAll(filepath.Join(dir, superseded)))
	}
	return errors.Join(errs...)
}

func (f files) topNames() map[string]bool {
	names := map[string]bool{}
	for path := range f {
		name, _, _ := strings.Cut(path, "/")
		names[name] = true
	}
	return names
}
