package source

import (
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestSpellingsOfOneRepository(t *testing.T) {
	for want, remotes := range map[string][]string{
		"": {""},
		"git.example/team/deploy": {
			"https://git.example/team/deploy.git", "https://Git.Example:8443/Team/Deploy/", "git.example:team/deploy.git",
			"ssh://git.example:2222/team/deploy", "ssh://ssh.git.example:443/team/deploy.git", "https://git.example/scm/team/deploy.git",
		},
		"git.example/other/deploy":    {"git.example:other/deploy"},
		"dev.example/org/shop/deploy": {"https://dev.example/org/shop/_git/deploy", "ssh.dev.example:v3/org/shop/deploy"},
		"/srv/git/deploy":             {"/srv/git/deploy.git", "file:///srv/git/deploy"},
	} {
		for _, remote := range remotes {
			if got := (Checkout{Source: record.Source{Remote: remote}}).Repository(); got != want {
				t.Errorf("%q gives %q, want %q", remote, got, want)
			}
		}
	}
}
