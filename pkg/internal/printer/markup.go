package printer

import (
	"fmt"
	"html"
	"strings"
)

// markup is HTML. Text becomes markup only by being escaped.
//
// html/template would do the same, but it calls methods by name. The linker must then keep every exported method of
// every library, which makes the binary a quarter larger.
type markup string

// markupf fills in a format. All its arguments are markup already.
func markupf(format markup, args ...markup) markup {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	return markup(fmt.Sprintf(string(format), values...))
}

// markupEach joins the markup of each item.
func markupEach[T any](items []T, of func(T) markup) markup {
	var all strings.Builder
	for _, item := range items {
		all.WriteString(string(of(item)))
	}
	return markup(all.String())
}

func markupIf(condition bool, content markup) markup {
	if !condition {
		return ""
	}
	return content
}

// html returns text as markup, with its secret values masked. It may stand between tags, or in a quoted attribute.
func (p *Printer) html(text string) markup {
	lines := strings.Split(p.secrets.String(text), "\n")
	for i, line := range lines {
		lines[i] = html.EscapeString(escape(line))
	}
	return markup(strings.Join(lines, "\n"))
}

// tone returns the CSS class for a style.
func tone(s styled) markup {
	return map[style]markup{green: "good", red: "bad", yellow: "warn", cyan: "info", faint: "muted"}[s.style]
}
