package printer

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	frameTime = 100 * time.Millisecond
	// maxListed is the most objects that progress names while it waits for them.
	maxListed = 8
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// redraw shows the running stage at the foot of a terminal, and again each frame until it ends.
// The caller holds the lock.
func (p *Progress) redraw() {
	width := p.log.width()
	if p.redraws != nil {
		p.redraws.Stop()
	}
	if width == 0 || p.running.Status != record.StatusRunning {
		p.log.setFooter(nil)
		return
	}
	elapsed := time.Since(p.since)
	head := fmt.Sprintf("%-8s %c %ds", p.running.Name, spinner[int(elapsed/frameTime)%len(spinner)], int(elapsed.Seconds()))
	if p.total > 0 {
		head += fmt.Sprintf(", %d of %d", p.done, p.total)
	}
	lines := []string{p.log.fit(cyan.of(head), width)}
	for _, rollout := range p.waiting[:min(len(p.waiting), maxListed)] {
		lines = append(lines, p.log.fit(faint.of(fmt.Sprintf("  %s/%s: %s", rollout.Kind, rollout.Name, firstLine(rollout.Message))), width))
	}
	p.log.setFooter(lines)
	p.redraws = time.AfterFunc(frameTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.redraw()
	})
}

// width returns the number of columns of a terminal that can redraw, or 0 for any other stream.
func (p *Printer) width() int {
	file, ok := p.out.(*os.File)
	if !ok || !p.colour {
		return 0
	}
	columns, _, _ := term.GetSize(int(file.Fd()))
	return columns
}

// fit cuts a line short of the width: one that wrapped could not be erased.
func (p *Printer) fit(line styled, width int) string {
	if runes := []rune(p.safe(line.text)); len(runes) >= width {
		line.text = string(runes[:width-1])
	}
	return p.paint(line)
}
