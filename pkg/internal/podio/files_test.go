package podio

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/exec"
	"pgregory.net/rapid"
)

const version = "Linux version 6.1.0 (gcc 12) #1 SMP\n"

func printed(contents ...string) []byte {
	return []byte(version + strings.Join(contents, version) + version)
}

func TestSplitGivesBackAnyContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"\n", "\x00", "\xff", "a", version[:13], version[20:]}))
		contents := rapid.SliceOfN(rapid.Map(pieces, func(p []string) string { return strings.Join(p, "") }), 1, 5).Draw(t, "files")
		files, ok := output{stdout: printed(contents...)}.split(make([]string, len(contents)))
		if !ok || !slices.EqualFunc(files, contents, func(f File, want string) bool { return f.Err == nil && string(f.Content) == want }) {
			t.Fatalf("got %q, %t", files, ok)
		}
	})
}

func TestSplitRefusesWhatItCannotTellApart(t *testing.T) {
	for name, out := range map[string]output{
		"a file holds the separator": {stdout: printed("a"+version+"b", "c")},
		"there is no separator":      {stdout: []byte("x\nx\nx\n"), stderr: "cat: /proc/version: No such file or directory\n"},
		"the output was cut short":   {stdout: []byte(version + "a" + version + "b")},
		"there is no output":         {},
	} {
		if files, ok := out.split([]string{"/a", "/b"}); ok {
			t.Errorf("%s: got %q", name, files)
		}
	}
}

func TestAnEmptyFileIsNotAMissingOne(t *testing.T) {
	for stderr, want := range map[string][2]string{
		"": {"<nil>", "<nil>"},
		"cat: can't open '/a/b': No such file or directory\n": {"<nil>", fs.ErrNotExist.Error()},
		"cat: /a: Is a directory (os error 21)\n":             {fs.ErrNotExist.Error(), "<nil>"},
		"cat: /a: Is a directory\n":                           {fs.ErrNotExist.Error(), "<nil>"},
		"/bin/cat: /a/b: Permission denied\n":                 {"<nil>", "cat cannot read it: permission denied"},
		"cat: read error: Stale file handle\n":                {"cat cannot read it", "cat cannot read it"},
	} {
		files, ok := output{printed("", ""), stderr, stderr != ""}.split([]string{"/a", "/a/b"})
		if !ok || [2]string{fmt.Sprint(files[0].Err), fmt.Sprint(files[1].Err)} != want {
			t.Errorf("%q gives %v", stderr, files)
		}
	}
}

func TestInterpretKnowsEachRuntimesWordsForNoCat(t *testing.T) {
	exit := func(code int) error { return exec.CodeExitError{Err: errors.New("exit"), Code: code} }
	cut := errors.New("connection reset")
	for _, test := range []struct {
		stderr    string
		err, want error
	}{
		{"", errors.New(`OCI runtime exec failed: exec: "cat": executable file not found in $PATH`), ErrNoCat},
		{"executable file `cat` not found in $PATH: No such file or directory", exit(255), ErrNoCat},
		{"", exit(126), ErrNoCat},
		{"", errors.New("cannot enter container 7f, with err rpc error: code = Internal desc = the file cat was not found"), ErrNoCat},
		{"", errors.New(`error finding executable "cat" in PATH [/usr/bin /bin]: no such file or directory`), ErrNoCat},
		{"", errors.New("authentication: open /run/token: no such file or directory"), ErrExecFailed},
		{strings.Repeat("cat: /a: No such file or directory\n", 2), exit(2), nil},
		{strings.Repeat("cat: /a: No such file or directory\n", 127), exit(127), nil},
		{"cat: /a: No such file or directory\n", exit(137), ErrExecFailed},
		{"", apierrors.NewForbidden(corev1.Resource("pods"), "web", cut), ErrExecForbidden},
		{"cat: /a: No such file or directory\n", exit(1), nil},
		{"", cut, cut},
		{"cat: /a: No such file or directory\n", cut, cut},
	} {
		if _, err := interpret(output{stderr: test.stderr}, test.err); !errors.Is(err, test.want) {
			t.Errorf("%q, %v: got %v, want %v", test.stderr, test.err, err, test.want)
		}
	}
}

func TestBatchesKeepEveryPathInOrder(t *testing.T) {
	var paths []string
	for i := range 2000 {
		paths = append(paths, fmt.Sprintf("/etc/app/key-%d", i))
	}
	if got := batches(paths); len(got) < 2 || !slices.Equal(slices.Concat(got...), paths) {
		t.Errorf("got %d batches", len(got))
	}
	if got := batches(paths[:500]); len(got) != 1 {
		t.Errorf("500 files take %d execs", len(got))
	}
}

func TestFindPort(t *testing.T) {
	spec := &corev1.PodSpec{Containers: []corev1.Container{
		{Name: "proxy", Ports: []corev1.ContainerPort{{ContainerPort: 80}}},
		{Name: "app", Ports: []corev1.ContainerPort{{Name: "admin", ContainerPort: 9000}}},
	}}
	for port, want := range map[string]string{"admin": "9000 app true", "80": "80 proxy true", "81": "81  true", "web": "0  false"} {
		number, container, ok := FindPort(spec, intstr.Parse(port))
		if got := fmt.Sprintf("%d %s %t", number, container, ok); got != want {
			t.Errorf("%s: got %q, want %q", port, got, want)
		}
	}
}
