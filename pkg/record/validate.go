package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// validate stands in for [JSONSchema], as a schema library would slow the start of every command.
func (r *Record) validate() error {
	return cmp.Or(r.validatePresence(), r.validateWords(), r.validateOutcome())
}

func (r *Record) validatePresence() error {
	for _, field := range []struct {
		name    string
		present bool
	}{
		{"id", r.ID != ""},
		{"command", r.Command != ""},
		{"stages", r.Stages != nil},
		{"findings", r.Findings != nil},
		{"objects", r.Objects != nil},
		{"pods", r.Pods != nil},
		{"probes", r.Probes != nil},
		{"cleanup", r.Cleanup != nil},
	} {
		if !field.present {
			return fmt.Errorf("%s is missing", field.name)
		}
	}
	return nil
}

// validateWords covers only the words that carry a verdict. A later version may add to the other lists.
func (r *Record) validateWords() error {
	err := oneOf("outcome", r.Outcome, Running, Succeeded, Failed, Interrupted)
	for _, stage := range r.Stages {
		err = cmp.Or(err, oneOf("a stage's status", stage.Status, StatusRunning, StatusPassed, StatusFailed, StatusSkipped))
	}
	for _, pod := range r.Pods {
		for _, container := range pod.Containers {
			for _, config := range container.Config {
				err = cmp.Or(err, oneOf("a verdict", config.Verdict, Current, Stale, Unknown))
			}
		}
	}
	return err
}

func oneOf[T ~string](field string, word T, words ...T) error {
	if !slices.Contains(words, word) {
		return fmt.Errorf("%s cannot be %q", field, word)
	}
	return nil
}

func (r *Record) validateOutcome() error {
	unfinished := slices.IndexFunc(r.Stages, func(s Stage) bool { return s.Status == StatusFailed || s.Status == StatusRunning })
	switch {
	case r.Outcome == Failed && r.ExitCode == 0:
		return errors.New("it says failed, yet its exit code is 0")
	case r.Outcome != Succeeded:
		return nil
	case r.ExitCode != 0 && (r.Command != "diff" || r.ExitCode != 1): // For diff, 1 is an answer.
		return fmt.Errorf("it says succeeded, yet its exit code is %d", r.ExitCode)
	case r.FailedStage != "":
		return fmt.Errorf("it says succeeded, yet names %q as the stage that failed", r.FailedStage)
	case unfinished >= 0:
		return fmt.Errorf("it says succeeded, yet the stage %q did not pass", r.Stages[unfinished].Name)
	}
	return nil
}
