package render

import (
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// setImages applies [Options.Images]. Their steps stay out of the trace, as no finding could name a line for them.
func (l *layer) setImages(result *Result) error {
	reach := &imageReach{specs: l.config.Images}
	result.Images = map[string]*trace.Step{}
	for _, image := range l.opts.Images {
		set := l.imageTask(image, reach, &trace.Node{At: place("--image")})
		if err := set.run(); err != nil {
			return err
		}
		result.Images[image.Name] = set.step
	}
	return nil
}
