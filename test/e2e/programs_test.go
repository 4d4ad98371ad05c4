package e2e

import (
	"context"
	"errors"
	"flag"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

const (
	waitLimit = time.Minute
	// runLimit ends a program that hangs while the scenario's log can still say which one.
	runLimit = 5 * time.Minute
)

func (s *scenario) exits(args []string) {
	code := 0
	if err := s.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			s.Fatalf("%v", err)
		}
		code = sandbox.ExitCode(exit.ProcessState)
	}
	s.expectCode(code, args[0])
}

func (s *scenario) expectCode(code int, allowed string) {
	if !slices.Contains(strings.Split(allowed, "|"), strconv.Itoa(code)) {
		s.Fatalf("exit code %d, want %s", code, allowed)
	}
}

func (s *scenario) eventually(args []string) {
	flags := flag.NewFlagSet("eventually", flag.ContinueOnError)
	limit, pattern := flags.Duration("for", waitLimit, ""), flags.String("stdout", "", "")
	s.Check(flags.Parse(args))
	args, want := flags.Args(), s.compile(*pattern)
	mustFail := flags.Arg(0) == "!"
	if mustFail {
		args = args[1:]
	}
	deadline := time.Now().Add(*limit)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		p := s.launch(args, (*exec.Cmd).Start)
		code := p.wait()
		if (code != 0) == mustFail && want.MatchString(p.stdout.String()) {
			s.show(p)
			return
		}
		if time.Now().After(deadline) {
			s.show(p)
			s.Fatalf("not true within %s; the last exit code was %d", *limit, code)
		}
		time.Sleep(pause)
	}
}

func (s *scenario) terminal(args []string) {
	var screen output
	var copying sync.WaitGroup
	p := s.launch(args[2:], func(cmd *exec.Cmd) error {
		cmd.Env = append([]string{"TERM=xterm-256color"}, cmd.Env...)
		cmd.Stdout, cmd.Stderr = nil, nil
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 160})
		if err != nil {
			return err
		}
		if args[1] != "" {
			_, err = terminal.WriteString(args[1] + "\n")
		}
		copying.Go(func() {
			defer terminal.Close()
			_, _ = io.Copy(&screen, terminal) // a terminal ends with an error, not with EOF
		})
		return err
	})
	code := p.wait()
	copying.Wait()
	s.setStreams(strings.ReplaceAll(screen.String(), "\r\n", "\n"), "")
	s.expectCode(code, args[0])
}

func (s *scenario) start(args []string) {
	s.background[args[0]] = s.launch(args[1:], (*exec.Cmd).Start)
}

// converse starts a program that asks on a terminal. What it writes there counts as its stderr.
func (s *scenario) converse(args []string) {
	keyboard, terminal, err := pty.Open()
	s.Check(err)
	defer terminal.Close()
	s.Defer(func() { _ = keyboard.Close() })
	p := s.launch(args[1:], func(cmd *exec.Cmd) error {
		cmd.Stdin, cmd.Stderr = terminal, terminal
		return cmd.Start()
	})
	go func() { _, _ = io.Copy(&p.stderr, keyboard) }() // a terminal ends with an error, not with EOF
	p.keyboard, s.background[args[0]] = keyboard, p
}

func (s *scenario) answer(args []string) {
	_, err := io.WriteString(s.started(args[0]).keyboard, args[1]+"\n")
	s.Check(err)
}

func (s *scenario) await(args []string) {
	p, want := s.started(args[0]), s.compile(args[1])
	deadline := time.Now().Add(waitLimit)
	for {
		lastLook := p.ended() || time.Now().After(deadline)
		if want.MatchString(p.stdout.String()) || want.MatchString(p.stderr.String()) {
			s.show(p)
			return
		}
		if lastLook {
			s.show(p)
			s.Fatalf("%s never printed %#q", args[0], args[1])
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *scenario) signal(args []string) {
	signal := unix.SignalNum("SIG" + args[1])
	if signal == 0 {
		s.Fatalf("unknown signal %q", args[1])
	}
	s.Check(s.started(args[0]).cmd.Process.Signal(signal))
}

func (s *scenario) finish(args []string) {
	p := s.started(args[0])
	code := p.wait()
	s.show(p)
	s.expectCode(code, args[1])
}

func (s *scenario) started(name string) *process {
	p, ok := s.background[name]
	if !ok {
		s.Fatalf("nothing was started as %q", name)
	}
	return p
}

func (s *scenario) compile(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile("(?m)" + pattern)
	s.Check(err)
	return compiled
}

func (s *scenario) show(p *process) { s.setStreams(p.stdout.String(), p.stderr.String()) }

func (s *scenario) setStreams(stdout, stderr string) {
	_, _ = io.WriteString(s.Stdout(), stdout)
	_, _ = io.WriteString(s.Stderr(), stderr)
}

// process is a program that runs beside the script.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	keyboard       io.Writer
	done           chan struct{}
}

func (s *scenario) launch(args []string, start func(*exec.Cmd) error) *process {
	ctx, cancel := context.WithTimeout(context.Background(), runLimit)
	// env looks the program up on the script's PATH, and then becomes it.
	p := &process{cmd: exec.CommandContext(ctx, "env", args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.MkAbs("."), s.environment(), &p.stdout, &p.stderr
	p.cmd.SysProcAttr, p.cmd.WaitDelay = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, time.Second
	s.Defer(cancel)
	s.Check(start(p.cmd))
	s.Defer(func() {
		cancel()
		p.wait()
	})
	go func() {
		_ = p.cmd.Wait() // wait reports the exit code
		close(p.done)
	}()
	return p
}

// environment asks a child for the script's variables, which testscript does not list.
func (s *scenario) environment() []string {
	file := filepath.Join(filepath.Dir(s.workspace.Kubeconfig), "environment")
	s.Check(s.Exec("sh", "-c", `env -0 >"$0"`, file))
	return strings.Split(strings.TrimSuffix(s.ReadFile(file), "\x00"), "\x00")
}

func (p *process) wait() int {
	<-p.done
	return sandbox.ExitCode(p.cmd.ProcessState)
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// output is text that may be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
