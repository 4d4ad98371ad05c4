package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// span is text in one style, which is an ANSI rendition code or empty.
type span struct{ style, text string }

type line []span

func (l line) text() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// wrap breaks the line where a terminal of this width does.
func (l line) wrap(width int) []line {
	rows, room := []line{nil}, width
	for _, s := range l {
		for rest := []rune(s.text); len(rest) > 0; {
			if room == 0 {
				rows, room = append(rows, nil), width
			}
			fits := min(room, len(rest))
			rows[len(rows)-1] = append(rows[len(rows)-1], span{s.style, string(rest[:fits])})
			rest, room = rest[fits:], room-fits
		}
	}
	return rows
}

// kz writes only two sequences: a style, and "go up N lines and erase", with which it redraws its progress.
var token = regexp.MustCompile(`\x1b\[(\d+)m|\x1b\[(\d+)A\x1b\[J|\r\n|[^\x1b\r]+|.`)

// replay returns what a terminal of this width shows after this output.
func replay(output string, width int) ([]line, error) {
	var (
		screen  []line
		current line
		style   string
	)
	for _, match := range token.FindAllStringSubmatch(output, -1) {
		switch text, code, up := match[0], match[1], match[2]; {
		case code == "0":
			style = ""
		case styles[code] != "":
			style = code
		case up != "":
			count, _ := strconv.Atoi(up) // The pattern allows only digits.
			screen = screen[:max(0, len(screen)-count)]
		case text == "\r\n":
			screen, current = append(screen, current.wrap(width)...), nil
		case strings.ContainsAny(text, "\x1b\r"):
			return nil, fmt.Errorf("cannot draw the control sequence %q, after %q", text, current.text())
		default:
			current = append(current, span{style, text})
		}
	}
	return screen, nil
}
