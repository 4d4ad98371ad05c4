package record_test

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

var update = flag.Bool("update", false, "write record.schema.json from the types")

func TestSchemaFollowsTheTypes(t *testing.T) {
	source := readSource(t)
	root := source.describe(reflect.TypeFor[record.Record]())
	root.Dialect, root.Title = "https://json-schema.org/draft/2020-12/schema", record.SchemaV1
	root.Properties["schema"].Enum = []string{record.SchemaV1}
	// It is empty when no stage failed.
	root.Properties["failedStage"].Enum = append([]string{""}, source.words["StageName"]...)
	want, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')

	if *update {
		if err := os.WriteFile("record.schema.json", want, 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(want) != record.JSONSchema {
		t.Error("record.schema.json and the types differ; run 'go test ./pkg/record -run SchemaFollows -update' and read the change")
	}
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        string             `json:"type"`
	Format      string             `json:"format,omitempty"`
	Encoding    string             `json:"contentEncoding,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
}

// source is what reflection cannot see: comments by Type or Type.Field, and the constants of each type.
type source struct {
	comments map[string]string
	words    map[string][]string
}

func (s source) describe(t reflect.Type) *schema {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[[]byte]():
		return &schema{Type: "string", Encoding: "base64"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.describe(t.Elem())
	case reflect.Slice:
		return &schema{Type: "array", Items: s.describe(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Values: s.describe(t.Elem())}
	case reflect.Struct:
		return s.describeStruct(t)
	case reflect.String:
		return &schema{Type: "string", Enum: s.words[t.Name()], Description: s.comments[t.Name()]}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Float64:
		return &schema{Type: "number"}
	default:
		return &schema{Type: "integer"}
	}
}

func (s source) describeStruct(t reflect.Type) *schema {
	object := &schema{Type: "object", Description: s.comments[t.Name()], Properties: map[string]*schema{}}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		object.Properties[name] = s.describe(field.Type)
		if comment := s.comments[t.Name()+"."+field.Name]; comment != "" {
			object.Properties[name].Description = comment
		}
		if options == "" {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func readSource(t *testing.T) source {
	t.Helper()
	s := source{comments: map[string]string{}, words: map[string][]string{}}
	paths, _ := filepath.Glob("*.go") // The pattern is valid.
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if declaration, ok := declaration.(*ast.GenDecl); ok && file.Name.Name == "record" {
				s.add(declaration)
			}
		}
	}
	return s
}

func (s source) add(declaration *ast.GenDecl) {
	oneLine := func(comment *ast.CommentGroup) string { return strings.Join(strings.Fields(comment.Text()), " ") }
	for _, spec := range declaration.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.comments[spec.Name.Name] = oneLine(declaration.Doc)
			if structure, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range structure.Fields.List {
					s.comments[spec.Name.Name+"."+field.Names[0].Name] = oneLine(field.Doc)
				}
			}
		case *ast.ValueSpec:
			if kind, ok := spec.Type.(*ast.Ident); ok && declaration.Tok == token.CONST {
				word, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value) // It compiles.
				s.words[kind.Name] = append(s.words[kind.Name], word)
			}
		}
	}
}
