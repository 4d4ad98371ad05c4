// Command picture runs the demo on a terminal, and draws one of its steps as the README's picture.
// `make picture` runs it from the top of the checkout, beside a test cluster.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/creack/pty"
)

const (
	demo    = "examples/demo.sh"
	picture = "docs/demo.svg"
	title   = "# Change a plain ConfigMap."
	columns = 110
)

func main() {
	if err := drawDemo(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func drawDemo(ctx context.Context) error {
	output, err := runOnTerminal(exec.CommandContext(ctx, demo))
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", demo, err, output)
	}
	screen, err := replay(output, columns)
	if err != nil {
		return err
	}
	lines := step(screen, title)
	if len(lines) == 0 {
		return fmt.Errorf("%s has no step that starts with %q", demo, title)
	}
	return os.WriteFile(picture, []byte(svg(lines)), 0o644)
}

func runOnTerminal(cmd *exec.Cmd) (string, error) {
	cmd.Env = slices.DeleteFunc(append(os.Environ(), "TERM=xterm"), func(v string) bool { return strings.HasPrefix(v, "NO_COLOR=") })
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: columns})
	if err != nil {
		return "", err
	}
	defer terminal.Close()
	output, _ := io.ReadAll(terminal) // A terminal ends with an error, not with EOF.
	return string(output), cmd.Wait()
}

// step returns the lines from a title of the demo to the empty line before the next one.
func step(screen []line, title string) []line {
	start := slices.IndexFunc(screen, func(l line) bool { return strings.HasPrefix(l.text(), title) })
	if start < 0 {
		return nil
	}
	if length := slices.IndexFunc(screen[start+1:], func(l line) bool { return strings.HasPrefix(l.text(), "# ") }); length > 0 {
		return screen[start : start+length]
	}
	return screen[start:]
}
