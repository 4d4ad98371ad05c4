package yamldoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Manifests reads objects as kubectl does, which differs from kustomize: the types are those of YAML 1.1,
// so "yes" is true, and JSON objects may follow each other with nothing between them.
func (p *Parser) Manifests(text Text, file *trace.File) ([]Object, error) {
	parts, isJSON := splitJSON(text)
	if !isJSON {
		var err error
		if parts, err = split(text); err != nil {
			return nil, err
		}
	}
	var encoded []Text
	for _, part := range parts {
		written, content, err := p.manifest(part, isJSON, file)
		if err != nil {
			return nil, err
		}
		if written != nil {
			file.Documents, encoded = append(file.Documents, written), append(encoded, Text{Data: content, Start: written.At, Unaligned: true})
		}
	}
	p.markDecrypted(text, file.Documents...)
	objects := make([]Object, len(encoded))
	for i, content := range encoded {
		object, _, err := p.parse(content)
		if err != nil {
			return nil, err
		}
		objects[i] = Object{Node: object.Node, Root: Edit{At: content.Start}.Apply(file.Documents[i], object.Node.YNode())}
	}
	return p.unpackLists(objects)
}

// manifest returns one document as it is written, and as JSON. It returns nil for an empty one.
func (p *Parser) manifest(part Text, isJSON bool, file *trace.File) (written *trace.Node, content []byte, err error) {
	var read trace.File
	written, err = p.Settings(part, &read)
	file.IgnoredFrom = cmp.Or(file.IgnoredFrom, read.IgnoredFrom)
	switch {
	case isJSON:
		// JSON has escapes that YAML lacks. Such a document is read all the same, without its lines.
		decoder := json.NewDecoder(bytes.NewReader(part.Data))
		decoder.UseNumber()
		var fields map[string]any
		if err = decoder.Decode(&fields); err == nil {
			written = cmp.Or(written, &trace.Node{Kind: trace.Map, At: part.Start})
			content, err = json.Marshal(fields)
		}
	case err != nil || !written.IsSet():
		return nil, nil, err
	default:
		content, err = yaml.YAMLToJSON(part.Data)
	}
	if err != nil || !written.Is(trace.Map) {
		at := cmp.Or(written, &trace.Node{At: part.Start}).At
		return nil, nil, &Error{At: at, Cause: "this document is not an object", Fix: "give it apiVersion, kind and metadata.name, and only keys and values that JSON can hold"}
	}
	return written, content, nil
}

// splitJSON cuts a stream of JSON objects. It reports false for any other text.
func splitJSON(text Text) (parts []Text, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text.Data), []byte("{")) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text.Data))
	for start, line := 0, 1; ; {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return parts, errors.Is(err, io.EOF)
		}
		// JSON allows tabs where YAML does not, and has none inside a string.
		data := bytes.ReplaceAll(text.Data[start:decoder.InputOffset()], []byte("\t"), []byte(" "))
		parts = append(parts, Text{Data: data, Start: text.position(line)})
		start, line = start+len(data), line+bytes.Count(data, []byte("\n"))
	}
}
