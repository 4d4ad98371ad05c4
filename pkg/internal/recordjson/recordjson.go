// Package recordjson writes a record as indented JSON, without holding all of that in memory.
package recordjson

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// Only the record's own fields have this indent, and no string holds a line break.
	podsStart, podsEnd = "\n  \"pods\": [", "\n  ]"
	podsAtATime        = 16
)

// Write encodes a few Pods at a time, since an audit can have thousands.
func Write(to io.Writer, rec *record.Record) error {
	var frame, batch bytes.Buffer
	withoutPods := *rec
	withoutPods.Pods = nil
	head, tail, err := cutAtPods(&frame, withoutPods)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(to) // It keeps the first error for Flush.
	_, _ = out.Write(head)
	separator := ""
	for pods := range slices.Chunk(rec.Pods, podsAtATime) {
		_, rest, err := cutAtPods(&batch, record.Record{Pods: pods})
		if err != nil {
			return err
		}
		items, _, _ := bytes.Cut(rest, []byte(podsEnd))
		_, _ = out.WriteString(separator)
		_, _ = out.Write(items)
		separator = ","
	}
	if len(rec.Pods) > 0 {
		_, _ = out.WriteString("\n  ")
	}
	_, _ = out.Write(tail)
	return out.Flush()
}

// cutAtPods encodes a record into a buffer, and cuts it after the bracket that opens its Pods.
func cutAtPods(buffer *bytes.Buffer, rec record.Record) (head, tail []byte, err error) {
	compact, err := rec.MarshalJSON()
	if err != nil {
		return nil, nil, err
	}
	buffer.Reset()
	if err := json.Indent(buffer, compact, "", "  "); err != nil {
		return nil, nil, err
	}
	head = buffer.Next(bytes.Index(buffer.Bytes(), []byte(podsStart)) + len(podsStart))
	return head, buffer.Bytes(), nil
}
