package render

import (
	"bytes"
	"errors"
	"math"
	"regexp"

	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// errNeedsSchema ends a build that shares the small schema with others. It starts again, alone, with the library's own.
var errNeedsSchema = errors.New("the tree needs an OpenAPI schema of its own")

// setSchema applies the layer's 'openapi'. Only the first in a build counts.
func (l *layer) setSchema() error {
	if len(l.k.OpenAPI) == 0 {
		return nil
	} else if !l.ownsSchema {
		return errNeedsSchema
	}
	var schema []byte
	entry := l.k.field("openapi")
	if path, given := l.k.OpenAPI["path"]; given {
		var err error
		if schema, err = l.files.read(path, setting(entry, "path").At); err != nil {
			return err
		}
		l.trace.Files = append(l.trace.Files, l.files.newFile(path, trace.Data))
	}
	return explain(openapi.SetSchema(l.k.OpenAPI, schema, false), entry.At, "", "give it only a path, to a file with the schema")
}

// reidentify works out again which objects are cluster-scoped, as a layer below may have brought a schema that says so.
func (l *layer) reidentify() error {
	if l.ownsSchema {
		for _, o := range l.objects.all() {
			l.objects.rename(o, identify(o.res))
		}
	}
	return nil
}

// namesSchema reports whether a comment in some YAML names a type of the library's schema to merge by.
func namesSchema(data []byte) bool {
	return bytes.Contains(data, []byte("#/definitions/io.k8s.")) && regexp.MustCompile(`#\s*\{.*"#/definitions/io\.k8s\.`).Match(data)
}

// each is [parallel.Each] for work that asks the schema. The library fills in its own at first use, without a lock,
// and with a result that depends on the order of the questions. So a build that owns the schema works in order.
func (b *build) each(count, grain int, work func(i int) error) error {
	if b.ownsSchema {
		grain = math.MaxInt
	}
	return parallel.Each(count, grain, work)
}
