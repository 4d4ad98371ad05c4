package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Revision is a repository as it was at a commit. Its files have the paths that they have in the work tree, and are read
// from Git: the index and the work tree are left alone. It is safe for concurrent use.
type Revision struct {
	ctx       context.Context
	top, tree string
	// entries has each file and folder by its absolute path.
	entries map[string]*entry
	// repositories are the top one, and its submodules.
	repositories []*blobReader
	ignored      sync.Map

	exporting sync.Once
	scratch   string
	exportErr error
}

// OpenRevision opens a revision of the repository that holds a path, which need not exist. A name that ends in "..."
// stands for the merge base with HEAD. The caller closes the revision.
func OpenRevision(ctx context.Context, path, name string) (*Revision, error) {
	top := TopOf(path)
	if top == "" {
		return nil, fmt.Errorf("%s is in no Git repository", path)
	}
	tree, err := findTree(ctx, top, name)
	if err != nil {
		return nil, err
	}
	r := &Revision{ctx: ctx, top: top, tree: tree, entries: map[string]*entry{top: {kind: folder}}}
	return r, r.list(top, tree)
}

// TopOf returns the top of the work tree that holds a path, or "" outside Git.
func TopOf(path string) string {
	top, _ := repositoryOf(Absolute(path))
	return top
}

// Absolute returns a path from the root, with the links resolved in the part of it that exists.
func Absolute(path string) string {
	if resolved, err := resolve(path); err == nil {
		return resolved
	}
	if path, _ = filepath.Abs(path); path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(Absolute(filepath.Dir(path)), filepath.Base(path))
}

func findTree(ctx context.Context, top, name string) (string, error) {
	revision, fromMergeBase := strings.CutSuffix(name, "...")
	id, err := git(ctx, top, nil, "rev-parse", "--verify", "--end-of-options", revision+"^{object}")
	if err != nil {
		return "", fmt.Errorf("the repository has no such revision (%w); %s", err, fetchAdvice(ctx, top, revision, fromMergeBase))
	}
	if fromMergeBase {
		if id, err = git(ctx, top, nil, "merge-base", id, "HEAD"); err != nil && isShallow(ctx, top) {
			return "", fmt.Errorf("this shallow clone lacks the merge base of %s and HEAD; run 'git fetch --unshallow'%s", revision, checkoutAdvice)
		} else if err != nil {
			return "", fmt.Errorf("%s and HEAD have no commit in common; leave out the dots to compare with %[1]s itself", revision)
		}
	}
	return git(ctx, top, nil, "rev-parse", "--verify", id+"^{tree}")
}

const checkoutAdvice = ", or set fetch-depth: 0 on actions/checkout"

// plainRevision is a name that needs no quotes in a command, and what leads from it to an ancestor.
var plainRevision = regexp.MustCompile(`^(\w[\w./-]*)([~^][~^\d]*)?$`)

// fetchAdvice says how to get a revision that a clone lacks.
func fetchAdvice(ctx context.Context, top, revision string, needsHistory bool) string {
	listed, _ := git(ctx, top, nil, "remote")
	remotes, parts := strings.Fields(listed), plainRevision.FindStringSubmatch(revision)
	if len(remotes) == 0 || parts == nil {
		return "check the name"
	}
	remote, ref := remotes[max(0, slices.Index(remotes, "origin"))], parts[1]
	what := remote + " " + ref + ":" + ref
	switch prefix, branch, _ := strings.Cut(ref, "/"); {
	case slices.Contains(remotes, prefix) && branch != "":
		what = prefix + " " + branch + ":refs/remotes/" + ref
	case ref == "HEAD":
		what = remote
	case commitID.MatchString(ref):
		what = remote + " " + ref
	}
	if !isShallow(ctx, top) {
		return "check the name, or run 'git fetch " + what + "'"
	}
	depth := "--depth=1"
	if needsHistory || parts[2] != "" {
		depth = "--unshallow"
	}
	return "this is a shallow clone, so run 'git fetch " + depth + " " + what + "'" + checkoutAdvice
}

func isShallow(ctx context.Context, top string) bool {
	answer, _ := git(ctx, top, nil, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

// Describe returns the checkout of the work tree, as it is now.
func (r *Revision) Describe(ctx context.Context) Checkout { return Describe(ctx, r.top) }

// Holds reports whether an absolute path is inside the revision's work tree.
func (r *Revision) Holds(path string) bool { return isWithin(path, r.top) }

func isWithin(path, dir string) bool {
	inside, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inside)
}

// Export returns the path that a file or folder has in a temporary copy of the revision, for a program that reads the disk.
func (r *Revision) Export(path string) (string, error) {
	r.exporting.Do(func() { r.exportErr = r.export() })
	inside, err := filepath.Rel(r.top, path)
	return filepath.Join(r.scratch, "tree", inside), errors.Join(r.exportErr, err)
}

// export does without git archive, which would leave out what is marked export-ignore.
func (r *Revision) export() (err error) {
	if r.scratch, err = os.MkdirTemp("", "kz-against-"); err != nil {
		return err
	}
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(r.scratch, "index")}
	if _, err := git(r.ctx, r.top, index, "read-tree", r.tree); err != nil {
		return err
	}
	_, err = git(r.ctx, r.top, index, "checkout-index", "--all", "--prefix="+filepath.ToSlash(r.scratch)+"/tree/")
	return err
}

// Err returns an error if Git has failed to give a file that the revision has. A render then blames the wrong cause.
func (r *Revision) Err() error {
	for _, repository := range r.repositories {
		if err := repository.failure(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends Git, and removes the temporary copy.
func (r *Revision) Close() {
	for _, repository := range r.repositories {
		repository.close()
	}
	r.exporting.Do(func() { r.exportErr = os.ErrClosed })
	_ = os.RemoveAll(r.scratch)
}
