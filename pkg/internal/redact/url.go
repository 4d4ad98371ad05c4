package redact

import "regexp"

// An address with no scheme, as in git@host:repo or example.com/repo, is recognised only at the start of a text.
const bareHost = `[\w.-]+:\S|[\w.-]+\.[a-zA-Z]{2,}[/:]`

var (
	userInURL = regexp.MustCompile(`^([a-zA-Z+:]+://)[^/]*@|(://)[^/\s]*@|^[^/\s]*@(` + bareHost + `)`)
	query     = regexp.MustCompile(`((?:://|^(?:` + bareHost + `))[^?\s]*)\?[^\s"']*`)
)

// WithoutCredentials removes the user, the password and the query, which can hold a token, from each URL in a text.
// The path of a local file stays as it is.
func WithoutCredentials(text string) string {
	return query.ReplaceAllString(userInURL.ReplaceAllString(text, "$1$2$3"), "$1")
}
