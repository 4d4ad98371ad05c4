package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// bundle is the share of a revision that lies in one place: in ConfigMaps, or in the Secrets of one namespace.
type bundle struct {
	// Token is the same in all bundles of one save. Two runs that used one number cannot be mixed.
	Token   string         `json:"token"`
	Objects []storedObject `json:"objects"`

	Settings  []byte           `json:"settings,omitempty"`
	Source    record.Source    `json:"source,omitzero"`
	Images    []record.Image   `json:"images,omitempty"`
	Owned     []manifest.Owned `json:"owned,omitempty"`
	Unordered bool             `json:"unordered,omitempty"`
	SecretsIn []string         `json:"secretsIn,omitempty"`
}

type storedObject struct {
	// Index is the object's place in the render.
	Index     int             `json:"index"`
	File      string          `json:"file,omitempty"`
	Line      int             `json:"line,omitempty"`
	Generated bool            `json:"generated,omitempty"`
	Content   json.RawMessage `json:"content"`
}

// splitSecrets sorts a revision into what any reader of ConfigMaps may see and, by namespace, what holds a secret value.
// That is each Secret, each object with secret fields, and each that repeats one of their values.
func splitSecrets(revision Revision, home, token string) (public bundle, secret map[string]bundle, err error) {
	var values redact.Redactor
	secret = map[string]bundle{}
	for _, object := range revision.Objects {
		if values.AddObject(object.Unstructured); manifest.HoldsSecrets(object.Unstructured) {
			secret[cmp.Or(object.GetNamespace(), home)] = bundle{}
		}
	}
	public = bundle{
		Token: token, Settings: revision.Settings, Source: revision.Source, Images: revision.Images, Unordered: revision.Unordered,
		Owned: revision.Owned, SecretsIn: slices.Sorted(maps.Keys(secret)),
	}
	for i, object := range revision.Objects {
		content, err := marshal(object.Object)
		if err != nil {
			return bundle{}, nil, err
		}
		stored := storedObject{
			Index: i, File: object.Source.File, Line: object.Source.Line, Generated: object.Generated, Content: content,
		}
		if !manifest.HoldsSecrets(object.Unstructured) && values.String(string(content)) == string(content) {
			public.Objects = append(public.Objects, stored)
			continue
		}
		namespace := cmp.Or(object.GetNamespace(), home)
		if _, used := secret[namespace]; !used {
			namespace = public.SecretsIn[0] // The user may have no right to Secrets in a namespace that has none.
		}
		secret[namespace] = bundle{Token: token, Objects: append(secret[namespace].Objects, stored)}
	}
	return public, secret, nil
}

// mergeSecrets undoes [splitSecrets].
func mergeSecrets(public bundle, secret []bundle) (Revision, error) {
	stored := public.Objects
	for _, share := range secret {
		stored = append(stored, share.Objects...)
	}
	slices.SortFunc(stored, func(a, b storedObject) int { return cmp.Compare(a.Index, b.Index) })

	revision := Revision{Settings: public.Settings, Source: public.Source, Images: public.Images, Unordered: public.Unordered, Owned: public.Owned}
	for _, object := range stored {
		content := &unstructured.Unstructured{}
		if content.UnmarshalJSON(object.Content) != nil {
			return Revision{}, errors.New("the stored manifest holds something that is not a Kubernetes object")
		}
		revision.Objects = append(revision.Objects, manifest.Object{
			Unstructured: content, Source: manifest.Position{File: object.File, Line: object.Line}, Generated: object.Generated,
		})
	}
	return revision, nil
}
