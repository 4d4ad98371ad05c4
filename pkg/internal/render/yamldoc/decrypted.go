package yamldoc

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// markDecrypted marks as secret each value of a text's documents that its ciphertext does not show, and gives each
// value the line that it has in the encrypted file. It must come before anything else has seen the documents.
func (p *Parser) markDecrypted(text Text, documents ...*trace.Node) {
	if text.Ciphertext == nil {
		return
	}
	// What cannot be parsed shows nothing, so all of it counts as secret.
	parts, _ := split(Text{Data: text.Ciphertext, Start: text.Start})
	encrypted := &trace.Node{Kind: trace.List}
	for _, part := range parts {
		if object, _, _ := p.parse(part); object.Root != nil {
			encrypted.Children = append(encrypted.Children, object.Root)
		}
	}
	for i, document := range documents {
		markHidden(document, encrypted.Item(i))
	}
}

func markHidden(plain, encrypted *trace.Node) {
	if encrypted != nil {
		plain.At = encrypted.At
	}
	if !plain.IsCollection() && !trace.Equal(plain, encrypted) {
		plain.Secret, plain.TextLine = true, 0
	}
	// SOPS turns a comment in a list into an item.
	items := slices.DeleteFunc(slices.Clone(encrypted.Items()), func(item *trace.Node) bool { return strings.HasSuffix(item.Text(), ",type:comment]") })
	for i, item := range plain.Items() {
		markHidden(item, (&trace.Node{Kind: trace.List, Children: items}).Item(i))
	}
	finder := trace.NewFieldFinder(encrypted)
	for i, field := range plain.Fields() {
		markHidden(field, finder.Find(field.Key, i))
	}
	// An object's identity cannot be hidden. Its name would be secret in every object that refers to it.
	if plain.Get("apiVersion") != nil && plain.Get("kind") != nil {
		for _, identity := range []*trace.Node{plain.Get("apiVersion"), plain.Get("kind"), plain.Get("metadata", "name"), plain.Get("metadata", "namespace")} {
			if identity != nil {
				identity.Secret = false
			}
		}
	}
}
