package effective

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
)

var decimal = regexp.MustCompile(`^[-+]?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)

// document is an endpoint's reply, or a part of one. It is empty where the reply has no such part.
type document struct{ raw json.RawMessage }

// parseReply never quotes the body, which may hold Secrets.
func parseReply(reply podio.Reply) (document, error) {
	body := bytes.TrimSpace(bytes.TrimPrefix(reply.Body, []byte("\ufeff")))
	switch {
	case reply.Status/100 != 2:
		return document{}, fmt.Errorf("it answered %d", reply.Status)
	case reply.Cut:
		return document{}, fmt.Errorf("its reply is larger than the limit of %d MiB", podio.MaxBody>>20)
	case !json.Valid(body):
		return document{}, errors.New("its reply is not JSON")
	}
	return document{body}, nil
}

// at follows a path such as server.hosts.0. A key may hold dots itself, and then the longest one wins.
func (d document) at(path string) document {
	children := map[string]json.RawMessage{}
	var list []json.RawMessage
	if json.Unmarshal(d.raw, &children) != nil && json.Unmarshal(d.raw, &list) == nil {
		for i, entry := range list {
			children[strconv.Itoa(i)] = entry
		}
	}
	if child, ok := children[path]; ok {
		return document{child}
	}
	for end := strings.LastIndex(path, "."); end >= 0; end = strings.LastIndex(path[:end], ".") {
		if child, ok := children[path[:end]]; ok {
			if found := (document{child}).at(path[end+1:]); found.raw != nil {
				return found
			}
		}
	}
	return document{}
}

// content returns a string's text, and anything else as JSON.
func (d document) content() content {
	var text string
	if !bytes.HasPrefix(d.raw, []byte(`"`)) || json.Unmarshal(d.raw, &text) != nil {
		text = string(d.raw)
	}
	return content{text, d.raw != nil}
}

// equals compares with a key's value as an app would have parsed it: 8080 equals "8080", and a map its YAML or JSON.
func (d document) equals(declared string) bool {
	text, declared := strings.TrimSpace(d.content().text), strings.TrimSpace(declared)
	switch {
	case d.raw == nil:
		return false
	case text == declared:
		return true
	case d.raw[0] == '"':
		return false
	case decimal.MatchString(text): // Exactly, since an ID can be too long for a float.
		got, _ := new(big.Rat).SetString(text)
		want, ok := new(big.Rat), decimal.MatchString(declared)
		if ok {
			want.SetString(declared)
		}
		return ok && got.Cmp(want) == 0
	}
	var got, want any
	return json.Unmarshal(d.raw, &got) == nil && yaml.Unmarshal([]byte(declared), &want) == nil && reflect.DeepEqual(got, want)
}
