package render

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// jsonPatch is a JSON 6902 patch.
type jsonPatch struct {
	list jsonpatch.Patch
	text *trace.Node
	// pointers has the steps of each operation's path.
	pointers [][]string
}

func (l *layer) parseJSONPatch(text yamldoc.Text, file *trace.File) (jsonPatch, error) {
	file.Role = trace.JSONPatch
	root, parseErr := l.parser.Settings(text, file)
	patch := jsonPatch{text: cmp.Or(root, &trace.Node{At: text.Start})}
	if parseErr != nil && !isMalformed(parseErr) {
		return patch, parseErr
	}
	var err error
	encoded, isJSON := text.Data, bytes.HasPrefix(text.Data, []byte("["))
	if !isJSON {
		encoded, err = yaml.YAMLToJSON(text.Data)
	}
	if err == nil {
		patch.list, err = jsonpatch.DecodePatch(encoded)
	}
	switch {
	case err != nil && isJSON:
		return patch, failure(text.Start, "put each key and text in double quotes, or write the operations as a YAML list with dashes",
			"a patch that starts with [ must be a JSON list of operations, and this is not")
	case err != nil:
		return patch, cmp.Or[error](parseErr, failure(patch.text.At, "write each as '- op: ...' with its path and value", "this is not a list of operations"))
	}
	for _, operation := range patch.text.Items() {
		patch.pointers = append(patch.pointers, trace.SplitPointer(operation.Get("path").Text()))
	}
	return patch, nil
}

func (l *layer) applyJSON(step *trace.Step, patch jsonPatch, target *types.Selector) error {
	if patch.list == nil {
		return nil
	}
	if target == nil {
		return failure(step.At, "add one, with the object's kind and name", "a JSON patch needs a target")
	}
	objects, err := l.targeted(step, target)
	if err != nil {
		return err
	}
	edit := yamldoc.Edit{At: patch.text.At, Source: patch.sourceOf, Secret: containsAny(patch.secretsMoved(objects))}
	return l.apply(operation{step: step, edit: edit, patch: patch.text, run: func(o *object) error {
		if err := l.countCopies(patch, o); err != nil {
			return err
		}
		if step.Directive == trace.Patches {
			o.res.StorePreviousId()
		}
		// A validator, and the hash of what a plugin has generated, see the lines and columns of the library's own nodes.
		if l.opts.Plugins || o.res.NeedHashSuffix() {
			return patch.applyTo(o, (*kyaml.RNode).UnmarshalJSON)
		}
		return patch.applyTo(o, yamldoc.FromJSON)
	}}, objects)
}

// countCopies holds a patch to the build's limit before it runs: each copy can double the object.
func (l *layer) countCopies(patch jsonPatch, o *object) error {
	if !slices.ContainsFunc(patch.list, func(operation jsonpatch.Operation) bool { return operation.Kind() == "copy" }) {
		return nil
	}
	for operation := range trace.Operations(patch.text, o.facts.Root) {
		if operation.Op == "copy" {
			if err := l.parser.CopySnapshot(operation.Value, operation.Text.At); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p jsonPatch) applyTo(o *object, parse func(*kyaml.RNode, []byte) error) error {
	notes := kioutil.GetInternalAnnotations(&o.res.RNode)
	before, err := yamldoc.ToJSON(&o.res.RNode)
	if err != nil {
		return o.unprintable()
	}
	after, err := p.list.Apply(before)
	if err != nil {
		return p.failure(o, before)
	}
	if err := parse(&o.res.RNode, after); err != nil {
		return failure(p.text.At, "patch its fields, not its root", "the patch leaves no object of %s", describe(o.id))
	}
	annotations := o.res.GetAnnotations()
	maps.Copy(annotations, notes)
	return o.res.SetAnnotations(annotations)
}

// failure finds the operation that fails. The library's own words may quote values.
func (p jsonPatch) failure(o *object, content []byte) error {
	var err error
	failed := slices.IndexFunc(p.list, func(operation jsonpatch.Operation) bool {
		content, err = jsonpatch.Patch{operation}.Apply(content)
		return err != nil
	})
	operation := cmp.Or(p.text.Item(failed), p.text)
	op, path := operation.Get("op").Text(), operation.Get("path").Text()
	switch {
	case !slices.Contains([]string{"add", "remove", "replace", "move", "copy", "test"}, op):
		return failure(operation.At, "use add, remove, replace, move, copy or test", "this operation has no valid 'op'")
	case !strings.HasPrefix(path, "/"):
		return failure(operation.At, "write it as /spec/replicas", "this operation has no path that starts with /")
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return failure(operation.At, "check that the patch still fits the object", "%s fails the test of %s", describe(o.id), path)
	case op == "add":
		return failure(operation.At, "add the missing parent first; write a / in a key as ~1", "%s has nowhere to add %s%s", describe(o.id), path, firstMissing(o.facts.Root, path))
	}
	return failure(operation.At, "check the path; a field that is not there yet needs 'add'", "cannot %s %s of %s%s", op, path, describe(o.id), firstMissing(o.facts.Root, path))
}

func firstMissing(root *trace.Node, pointer string) string {
	tokens := trace.SplitPointer(pointer)
	for i := range tokens {
		if root.Follow(tokens[:i+1]...) == nil {
			return ": it has no " + strings.Join(strings.Split(pointer, "/")[:i+2], "/")
		}
	}
	return ""
}

// sourceOf finds the value in the last operation that could have written at a path. As operations shift the items
// of lists, any index may stand for any other, and an equal value settles it.
func (p jsonPatch) sourceOf(path []string, written *trace.Node) *trace.Node {
	var best *trace.Node
	for i, pointer := range slices.Backward(p.pointers) {
		if len(pointer) > len(path) || !sameSteps(pointer, path) {
			continue
		}
		operation := p.text.Item(i)
		op := operation.Get("op").Text()
		if op == "test" || op == "remove" {
			continue
		}
		source := operation.Get("value").Follow(path[len(pointer):]...)
		if source != nil && source.Value == written.Value && (!written.IsCollection() || slices.Equal(pointer, path[:len(pointer)])) {
			return source
		}
		if op == "move" || op == "copy" {
			source = operation
		}
		best = cmp.Or(best, source)
	}
	return best
}

// sameSteps reports whether a path starts with a pointer. It looks at the end first, where most differ.
func sameSteps(pointer, path []string) bool {
	isIndex := func(step string) bool {
		return step != "" && (step[0] == '-' || step[0] >= '0' && step[0] <= '9') && strings.Trim(step, "0123456789-") == ""
	}
	for i, step := range slices.Backward(pointer) {
		if step != path[i] && (!isIndex(step) || !isIndex(path[i])) {
			return false
		}
	}
	return true
}
