package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Export writes the repository that holds dir, as it was at a revision, into an empty folder. It returns the path
// that dir has there, which need not exist. The repository's own index and work tree are left alone.
func Export(ctx context.Context, dir, revision, into string) (string, error) {
	absolute, err := resolve(dir)
	if err != nil {
		return "", err
	}
	top, inside := repositoryOf(absolute)
	if top == "" {
		return "", fmt.Errorf("%s is in no Git repository", dir)
	}
	tree, err := git(ctx, top, nil, "rev-parse", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return "", fmt.Errorf("the repository has no such revision (a shallow clone may have to fetch it): %w", err)
	}
	// git archive would leave out what is marked export-ignore.
	files := filepath.Join(into, "tree") + string(os.PathSeparator)
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(into, "index")}
	if _, err := git(ctx, top, index, "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := git(ctx, top, index, "checkout-index", "--all", "--prefix="+filepath.ToSlash(files)); err != nil {
		return "", err
	}
	return filepath.Join(files, inside), nil
}
