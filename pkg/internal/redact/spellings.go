package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Secret often holds a whole file or URL, of which a program prints only the part that matters.
var (
	assignedValue = regexp.MustCompile(`[=:]\s*["']?([^\s"',;&]+)`)
	urlPassword   = regexp.MustCompile(`://[^:/@\s]*:([^@\s]+)@`)
)

// spellings returns the forms in which a value, or a telling part of it, may turn up in text.
func spellings(value string) []string {
	jsonQuoted, _ := json.Marshal(value) //nolint:errchkjson // A string always encodes.
	all := []string{
		value,
		strings.TrimSpace(value),
		unquote(strconv.Quote(value)),
		unquote(string(jsonQuoted)),
		url.QueryEscape(value),
		url.PathEscape(value),
		hex.EncodeToString([]byte(value)),
	}
	all = append(all, inBase64(value, base64.StdEncoding)...)
	all = append(all, inBase64(value, base64.URLEncoding)...)
	if utf8.ValidString(value) { // A keystore's "lines" are noise.
		all = append(all, parts(value)...)
	}
	return slices.DeleteFunc(all, func(spelling string) bool { return len(spelling) < minLength })
}

func unquote(quoted string) string { return quoted[1 : len(quoted)-1] }

// inBase64 returns the value encoded alone, and as it looks at each offset inside a longer encoded text.
func inBase64(value string, encoding *base64.Encoding) []string {
	whole := encoding.EncodeToString([]byte(value))
	forms := []string{whole, strings.TrimRight(whole, "=")}
	for skip := range 3 {
		groups := value[skip:]
		groups = groups[:len(groups)/3*3]
		if form := encoding.EncodeToString([]byte(groups)); len(form) >= minFragment {
			forms = append(forms, form)
		}
	}
	return forms
}

func parts(value string) []string {
	var found []string
	for line := range strings.Lines(value) {
		found = append(found, strings.TrimSpace(line))
	}
	for _, match := range assignedValue.FindAllStringSubmatch(value, -1) {
		found = append(found, match[1])
	}
	found = slices.DeleteFunc(found, func(part string) bool { return len(part) < minFragment })
	for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
		found = append(found, match[1])
	}
	return found
}
