package node

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// logLimit is how many bytes of a run's output are kept. The oldest lines go first.
const logLimit = 10 << 20

type logLine struct {
	at   time.Time
	text []byte
}

// containerLog holds the output of one run.
type containerLog struct {
	mu      sync.Mutex
	lines   []logLine
	dropped int // lines before lines[0]
	size    int
	closed  bool
	changed chan struct{} // closed and replaced at every change
}

func newLog() *containerLog { return &containerLog{changed: make(chan struct{})} }

func (l *containerLog) Write(output []byte) (int, error) {
	l.change(func() {
		for text := range bytes.Lines(bytes.Clone(output)) {
			l.lines = append(l.lines, logLine{time.Now(), text})
		}
		for l.size += len(output); l.size > logLimit; l.dropped++ {
			l.size -= len(l.lines[0].text)
			l.lines = l.lines[1:]
		}
	})
	return len(output), nil
}

func (l *containerLog) close() { l.change(func() { l.closed = true }) }

func (l *containerLog) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	close(l.changed)
	l.changed = make(chan struct{})
}

// from returns the lines from a position on, the position after them, and a channel
// that tells of more. That is nil once the run has ended.
func (l *containerLog) from(position int) (lines []logLine, next int, more <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		more = l.changed
	}
	return l.lines[max(position-l.dropped, 0):], l.dropped + len(l.lines), more
}

func (l *containerLog) tail(count int64) []byte {
	var text bytes.Buffer
	l.send(context.Background(), &text, &corev1.PodLogOptions{TailLines: &count})
	return text.Bytes()
}

// send writes the log as the options ask. It stops when out fails.
func (l *containerLog) send(ctx context.Context, out io.Writer, options *corev1.PodLogOptions) {
	var since time.Time
	if options.SinceTime != nil {
		since = options.SinceTime.Time
	} else if options.SinceSeconds != nil {
		since = time.Now().Add(-time.Duration(*options.SinceSeconds) * time.Second)
	}
	lines, next, more := l.from(0)
	if options.TailLines != nil {
		lines = lines[max(len(lines)-int(*options.TailLines), 0):]
	}
	for {
		var text []byte
		for _, line := range lines {
			if line.at.Before(since) {
				continue
			}
			if options.Timestamps {
				text = line.at.UTC().AppendFormat(text, "2006-01-02T15:04:05.000000000Z ")
			}
			text = append(text, line.text...)
		}
		if _, err := out.Write(text); err != nil || !options.Follow || more == nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-more:
			lines, next, more = l.from(next)
		}
	}
}
