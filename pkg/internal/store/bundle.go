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

	Settings  []byte        `json:"settings,omitempty"`
	Source    record.Source `json:"source,omitzero"`
	SecretsIn []string      `json:"secretsIn,omitempty"`
}

type storedObject struct {
	// Index is the object's place in the render.
	Index     int             `json:"index"`
	File      string          `json:"file,omitempty"`
	Line      int             `json:"line,omitempty"`
	Generated bool            `json:"generated,omitempty"`
	Content   json.RawMessage `json:"content"`
}

// divide sorts a revision into what any reader of ConfigMaps may see and, by namespace, what holds a Secret's value.
// That is each Secret, and each object into which a replacement copied such a value.
func divide(revision Revision, home, token string) (public bundle, secret map[string]bundle, err error) {
	values := secretValues(revision.Objects, home)
	namespaces := slices.Sorted(maps.Keys(values))
	public = bundle{Token: token, Settings: revision.Settings, Source: revision.Source, SecretsIn: namespaces}
	secret = map[string]bundle{}
	for i, object := range revision.Objects {
		content, err := marshal(object.Object)
		if err != nil {
			return bundle{}, nil, err
		}
		stored := storedObject{
			Index: i, File: object.Source.File, Line: object.Source.Line, Generated: object.Generated, Content: content,
		}
		keeper := slices.IndexFunc(namespaces, func(namespace string) bool {
			if object.Ref().GroupKind() == manifest.Secret {
				return namespace == cmp.Or(object.GetNamespace(), home)
			}
			return values[namespace].String(string(content)) != string(content)
		})
		if keeper < 0 {
			public.Objects = append(public.Objects, stored)
			continue
		}
		secret[namespaces[keeper]] = bundle{Token: token, Objects: append(secret[namespaces[keeper]].Objects, stored)}
	}
	return public, secret, nil
}

func secretValues(objects []manifest.Object, home string) map[string]*redact.Redactor {
	values := map[string]*redact.Redactor{}
	for _, object := range objects {
		if object.Ref().GroupKind() != manifest.Secret {
			continue
		}
		namespace := cmp.Or(object.GetNamespace(), home)
		if values[namespace] == nil {
			values[namespace] = &redact.Redactor{}
		}
		values[namespace].AddObject(object.Unstructured)
	}
	return values
}

// unite undoes [divide].
func unite(public bundle, secret []bundle) (Revision, error) {
	stored := public.Objects
	for _, share := range secret {
		stored = append(stored, share.Objects...)
	}
	slices.SortFunc(stored, func(a, b storedObject) int { return cmp.Compare(a.Index, b.Index) })

	revision := Revision{Settings: public.Settings, Source: public.Source}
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
