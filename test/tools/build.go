package tools

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const progressInterval = 20 * time.Second

// Compile runs 'go build' or 'go install' in dir for one program, which goes to bin, and shows that it is getting on.
func Compile(ctx context.Context, program, dir, bin, verb string, args ...string) error {
	fmt.Fprintf(os.Stderr, "  %s\n", program)
	cmd := exec.CommandContext(ctx, "go", append([]string{verb, "-v"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOBIN="+bin, "GOWORK=off")
	output, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	var (
		packages     int
		messages     []string
		start, shown = time.Now(), time.Now()
	)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch line := lines.Text(); {
		case !strings.Contains(line, " "): // With -v, go names each package that it compiles.
			packages++
		case !strings.HasPrefix(line, "go: downloading"):
			messages = append(messages, line)
		}
		if time.Since(shown) > progressInterval {
			shown = time.Now()
			fmt.Fprintf(os.Stderr, "    %d packages compiled in %s\n", packages, time.Since(start).Round(time.Second))
		}
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", program, err, strings.Join(messages, "\n"))
	}
	return nil
}

// GoInstall builds a command such as "filippo.io/age/cmd/age@v1.3.2" into bin. Each variable is "PACKAGE.NAME=VALUE".
func GoInstall(ctx context.Context, bin, command string, variables ...string) error {
	return Compile(ctx, command, bin, bin, "install", LinkerFlags(variables...), command)
}

// LinkerFlags leaves out the debug data, which takes long to link, and sets variables.
func LinkerFlags(variables ...string) string {
	return strings.Join(append([]string{"-ldflags=-s -w"}, variables...), " -X ")
}
