package printer

import "strings"

// Error prints why a command failed. An error of several lines keeps its own indentation after the first.
func (p *Printer) Error(err error) {
	first, rest, _ := strings.Cut(p.secrets.String(err.Error()), "\n")
	p.Linef("%s %s", red.of("error:"), first)
	p.Block("", rest)
}

// Warning prints something that does not stop the command.
func (p *Printer) Warning(message string) { p.Linef("%s %s", yellow.of("warning:"), message) }
