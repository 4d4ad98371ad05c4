package render

import (
	"reflect"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// validate runs the layer's validators: transformers that may add one label, and change nothing else.
func (l *layer) validate() error {
	validators, err := l.pluginTasks(trace.Validators, l.k.Validators, func(l *layer, config pluginConfig) ([]task, error) {
		tasks, err := l.transformerPlugin(trace.Validators, config)
		check := l.newStep(trace.Validators, config.text)
		return []task{{step: check, run: func() error { return l.runValidator(config, tasks) }}}, err
	})
	if err != nil {
		return err
	}
	return l.runTasks(validators...)
}

func (l *layer) runValidator(config pluginConfig, tasks []task) error {
	before := map[identity]*yaml.RNode{}
	for _, o := range l.objects.all() {
		before[identityOf(o.id)] = yamldoc.Unmarked(&o.res.RNode)
	}
	if err := l.runTasks(tasks...); err != nil {
		return err
	}
	const fix = "make it print its input as it is, or list it under transformers"
	if len(l.objects.all()) != len(before) {
		return failure(config.text.At, fix, "the validator %s adds or removes objects", config.id.Kind)
	}
	for _, o := range l.objects.all() {
		after := yamldoc.Unmarked(&o.res.RNode)
		labels := after.GetLabels()
		if _, labelled := labels[konfig.ValidatedByLabelKey]; labelled {
			delete(labels, konfig.ValidatedByLabelKey)
			if err := after.SetLabels(labels); err != nil {
				return err
			}
		}
		if !reflect.DeepEqual(before[identityOf(o.id)], after) {
			return failure(config.text.At, fix, "the validator %s changes %s; to kustomize, another layout or order of keys is a change too", config.id.Kind, describe(o.id))
		}
	}
	return nil
}
