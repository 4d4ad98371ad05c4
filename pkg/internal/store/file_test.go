package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func finishedRecord() *record.Record {
	return &record.Record{
		Schema: record.SchemaV1, ID: "run-1", Command: "ship", Outcome: record.Succeeded,
		Actor: record.Actor{Message: "Raise the <limit> & \u2028 more\n}\n"},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestARecordInTheStateFolderIsPrivateAndFoundByID(t *testing.T) {
	for _, stateHome := range []string{t.TempDir(), "", "relative"} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("XDG_STATE_HOME", stateHome)
		if !filepath.IsAbs(stateHome) {
			stateHome = filepath.Join(home, ".local", "state")
		}
		rec := finishedRecord()
		file, err := OpenFile("", rec, nil)
		check(t, err)
		rec.Release.Revision = 7
		check(t, file.Save(rec))

		entries, err := os.ReadDir(filepath.Join(stateHome, "kubectl-kz"))
		check(t, err)
		if info, _ := os.Stat(file.path); len(entries) != 1 || info.Mode().Perm() != 0o600 {
			t.Errorf("the folder holds %v, and the record's mode is %v", entries, info.Mode())
		}
		if stored, err := FindLocal(rec.ID); err != nil || stored.Record.Release.Revision != 7 {
			t.Errorf("got %v, %v", stored, err)
		}
		if _, err := FindLocal("../kubectl-kz/" + rec.ID); !errors.Is(err, ErrNotFound) {
			t.Errorf("a path was taken for an ID: %v", err)
		}
	}
}

func TestOpenFileRefusesWhatItCannotReplace(t *testing.T) {
	dir := t.TempDir()
	_, err := OpenFile(dir, finishedRecord(), nil)
	wantError(t, err, "not a regular file")
	_, err = OpenFile(filepath.Join(dir, "missing", "record.json"), finishedRecord(), nil)
	wantError(t, err, "missing/record.json: no such file or directory; choose another file with --record")
}

func TestOpenFileFollowsALinkAndDropsAnEarlierSignature(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target.json"), filepath.Join(dir, "link.json")
	check(t, errors.Join(os.WriteFile(target, nil, 0o600), os.WriteFile(target+envelopeSuffix, []byte("{}"), 0o600), os.Symlink(target, link)))
	_, err := OpenFile(link, finishedRecord(), nil)
	check(t, err)
	if stored, err := ReadFile(target); err != nil || stored.Signed() {
		t.Errorf("got %v, %v", stored, err)
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, maxSize+1)))
	_, err := ReadFile(path)
	wantError(t, err, "larger than the limit of 256 MiB")
}
