package render

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var errTooLarge = errors.New("the file is too large")

// disk is the file system as the library's loader sees it.
type disk struct {
	filesys.FileSystem

	// start stands in for the working directory, as only there does the library let a loader start.
	start string
	// direct holds the directories that are known to have no link in their path.
	direct sync.Map
}

// CleanedAbs resolves links as the library does, but looks at each directory only once.
func (d *disk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if path == filesys.SelfDir && d.start != "" {
		path = d.start
	}
	if dir := filepath.Dir(path); filepath.IsAbs(path) && path == filepath.Clean(path) && d.isDirect(dir) {
		switch info, err := os.Lstat(path); {
		case err != nil:
			return "", "", err
		case info.IsDir():
			d.direct.Store(path, true)
			return filesys.ConfirmedDir(path), "", nil
		case info.Mode().IsRegular():
			return filesys.ConfirmedDir(dir), filepath.Base(path), nil
		}
	}
	return d.FileSystem.CleanedAbs(path)
}

func (d *disk) isDirect(dir string) bool {
	if _, known := d.direct.Load(dir); known {
		return true
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil && resolved == dir {
		d.direct.Store(dir, true)
	}
	return err == nil && resolved == dir
}

// ReadFile reads a file that is within the size limit.
func (*disk) ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Size() > maxFileSize:
		return nil, &fs.PathError{Op: "read", Path: path, Err: errTooLarge}
	case info.Mode().IsRegular():
		return os.ReadFile(path)
	}
	// A pipe or a device has no size.
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}
