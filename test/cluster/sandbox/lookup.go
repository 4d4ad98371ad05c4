package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// findProgram fails in runc's words if the container cannot run name. onHost translates a path inside it.
func (s Spec) findProgram(name string, onHost func(string) string) error {
	check := func(path string) (found, runnable bool) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.Dir, path)
		}
		info, err := os.Stat(onHost(filepath.Clean(path)))
		return err == nil, err == nil && !info.IsDir() && info.Mode()&0o111 != 0
	}
	if strings.Contains(name, "/") {
		switch found, runnable := check(name); {
		case !found:
			return fmt.Errorf("exec: %q: stat %s: no such file or directory", name, name)
		case !runnable:
			return fmt.Errorf("exec: %q: permission denied", name)
		}
		return nil
	}
	for _, dir := range filepath.SplitList(s.getenv("PATH")) {
		if _, runnable := check(filepath.Join(dir, name)); runnable {
			return nil
		}
	}
	return fmt.Errorf("exec: %q: executable file not found in $PATH", name)
}

// hostPath translates a path through the innermost mount that holds it. It is empty if none does.
func (s Spec) hostPath(path string) string {
	for _, mount := range slices.Backward(s.Mounts) {
		if rest, err := filepath.Rel(mount.Target, path); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(mount.Source, rest)
		}
	}
	return ""
}

func (s Spec) getenv(name string) string {
	for _, variable := range s.Env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
