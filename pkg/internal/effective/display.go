package effective

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
)

const (
	notSet     = "(not set)"
	olderValue = "(an older value)"

	maxShown = 120
	// Of a long line, this much is shown before the first difference.
	leadShown = 30
)

var needsNoQuotes = regexp.MustCompile(`^[\w./:@+=-]+$`)

// displayValues returns two contents that differ, each fit for one line of a report: masked, or cut to where they part.
func displayValues(want, found content, secret bool, secrets *redact.Redactor) (expected, got string) {
	if !secret {
		// Half a Secret would no longer be recognised, so masking comes before cutting.
		want.text, found.text = secrets.String(want.text), secrets.String(found.text)
	}
	at := 0
	for at < min(len(want.text), len(found.text)) && want.text[at] == found.text[at] {
		at++
	}
	show := func(c content) string {
		switch {
		case !c.set:
			return notSet
		case secret:
			return manifest.Mask
		case !utf8.ValidString(c.text) || strings.ContainsRune(c.text, 0):
			return "(binary, " + manifest.Count(len(c.text), "byte") + ")"
		}
		return excerpt(c.text, at)
	}
	return show(want), show(found)
}

// excerpt shows the part of a text around an offset.
func excerpt(text string, at int) string {
	where := ""
	if strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
		start := strings.LastIndexByte(text[:at], '\n') + 1
		where = fmt.Sprintf(" on line %d", strings.Count(text[:start], "\n")+1)
		text, at = text[start:], at-start
		if end := strings.IndexByte(text, '\n'); end >= 0 {
			text = text[:end+1]
		}
	}
	if len(text) > maxShown && at > leadShown {
		text = "…" + text[at-leadShown:]
	}
	if len(text) > maxShown {
		text = text[:maxShown] + "…"
	}
	if where == "" && needsNoQuotes.MatchString(text) {
		return text
	}
	return strconv.Quote(strings.ToValidUTF8(text, "")) + where
}
