package source

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

var (
	// An address is a URL, or scp's host:path.
	remoteAddress = regexp.MustCompile(`^(?:[a-z+]+://([^/:]*)(?::\d*)?|([^/:]{2,}):)(.*)$`)
	commitID      = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
)

// Repository returns the remote in a form that is the same for its SSH and HTTPS spellings, or "" if there is none.
func (c Checkout) Repository() string {
	host, path := "", strings.ToLower(c.Remote)
	if match := remoteAddress.FindStringSubmatch(path); match != nil {
		host, path = match[1]+match[2], match[3]
	}
	// Some services have a host of their own for SSH, or a step in the path that only one spelling has.
	for _, prefix := range []string{"ssh.", "altssh.", "www."} {
		host = strings.TrimPrefix(host, prefix)
	}
	steps := strings.Split(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"), "/")
	steps = slices.DeleteFunc(steps, func(step string) bool { return step == "" || step == "_git" })
	if len(steps) > 2 && (steps[0] == "v3" || steps[0] == "scm") {
		steps = steps[1:]
	}
	return strings.Join(slices.Insert(steps, 0, host), "/")
}

// HasCommit reports whether the checkout's repository holds a commit. It fetches nothing.
func (c Checkout) HasCommit(ctx context.Context, commit string) bool {
	if c.top == "" || !commitID.MatchString(commit) {
		return false
	}
	_, err := git(ctx, c.top, []string{"GIT_NO_LAZY_FETCH=1"}, "cat-file", "-e", commit+"^{commit}")
	return err == nil
}
