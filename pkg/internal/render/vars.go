package render

import (
	"fmt"
	"sync/atomic"

	"sigs.k8s.io/kustomize/api/filters/refvar"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// variable is an entry of 'vars', bound to its object. Its value is read once all layers are done.
type variable struct {
	types.Var

	at     manifest.Position
	object *object
}

func (l *layer) bindVars() error {
	var bound []variable
	for i, v := range l.k.Vars {
		v.Defaulting()
		id := resid.NewResIdWithNamespace(v.ObjRef.GVK(), v.ObjRef.Name, v.ObjRef.Namespace)
		matches := id.GvknEquals
		if id.Namespace != "" {
			matches = id.Equals
		}
		bound = append(bound, variable{Var: v, at: l.k.entry(i, "vars").At})
		switch objects := l.objects.named(id.Name, func(o *object) bool { return o.ever(matches) }); len(objects) {
		case 0:
		case 1:
			bound[i].object = objects[0]
		default:
			return failure(bound[i].at, "name its namespace", "the var %s could mean any of %s", v.Name, describeAll(objects))
		}
	}
	return l.addVars(bound)
}

func (a *accumulation) addVars(vars []variable) error {
	for _, v := range vars {
		if at, taken := a.varPlaces[v.Name]; taken {
			return failure(v.at, "give each var its own name, or use replacements", "the var %s is declared already at %s", v.Name, at)
		} else if a.varPlaces == nil {
			a.varPlaces = map[string]manifest.Position{}
		}
		a.vars, a.varPlaces[v.Name] = append(a.vars, v), v.at
	}
	return nil
}

// varValue is what a var stands for.
type varValue struct {
	value any
	at    manifest.Position
	used  atomic.Bool
}

func (l *layer) resolveVars(step *trace.Step) error {
	if len(l.vars) == 0 {
		return nil
	}
	step.At = l.vars[0].at
	values := map[string]*varValue{}
	var secrets []string
	for _, v := range l.vars {
		if v.object == nil || v.object.deleted {
			return failure(v.at, "check the apiVersion, kind and name under objref", "the var %s refers to no object", v.Name)
		}
		value, err := v.object.res.GetFieldValue(v.FieldRef.FieldPath)
		if err != nil {
			return failure(v.at, "check the fieldPath", "%s has no %s for the var %s", describe(v.object.id), v.FieldRef.FieldPath, v.Name)
		}
		if values[v.Name] = (&varValue{value: value, at: v.at}); followFieldPath(v.object.facts.Root, v.FieldRef.FieldPath).HoldsSecret() {
			secrets = append(secrets, fmt.Sprint(value))
		}
	}
	edit := yamldoc.Edit{InPlace: true, Secret: containsAny(secrets)}
	if err := l.apply(operation{step: step, edit: edit, run: func(o *object) error { return l.fillIn(o, values) }}, l.objects.all()); err != nil {
		return err
	}
	for _, v := range l.vars {
		if !values[v.Name].used.Load() {
			step.Misses = append(step.Misses, trace.Miss{At: v.at, Target: trace.Target{Name: v.Name}})
		}
	}
	return nil
}

// fillIn replaces the vars in an object. The library's own replacer would log the content of a var that is a map.
func (l *layer) fillIn(o *object, values map[string]*varValue) (err error) {
	replace := func(name string) any {
		if v := values[name]; v != nil && err == nil {
			switch v.value.(type) {
			case string, int, int32, int64, float32, float64, bool:
				v.used.Store(true)
				err = l.parser.Copy(&yaml.Node{Value: fmt.Sprint(v.value)}, &o.spare, v.at)
				return v.value
			}
		}
		return "$(" + name + ")"
	}
	for _, spec := range l.config.VarReference {
		if o.id.IsSelected(&spec.Gvk) {
			if err := o.res.ApplyFilter(refvar.Filter{MappingFunc: replace, FieldSpec: spec}); err != nil {
				return err
			}
		}
	}
	return err
}
