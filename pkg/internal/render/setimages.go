package render

import (
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// setImages applies [Options.Images]. Their steps have no layer, and no line.
func (l *layer) setImages() error {
	reach := &imageReach{specs: l.config.Images}
	for _, image := range l.opts.Images {
		set := l.imageTask(image, reach, &trace.Node{At: place("--image")})
		err := l.runTasks(set)
		if set.step.Layer = nil; err != nil {
			return err
		}
	}
	return nil
}
