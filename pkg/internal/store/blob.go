package store

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	formatVersion = "1"
	// partSize stays well under the 1 MiB that a ConfigMap or Secret holds.
	partSize = 768 << 10
	maxParts = maxSize / partSize

	formatAnnotation   = "kubectl-kz/format"
	checksumAnnotation = "kubectl-kz/sha256"
	partsAnnotation    = "kubectl-kz/parts"
	// headAnnotation is on every part but the first, and names the first.
	headAnnotation = "kubectl-kz/part-of"
)

// part is one ConfigMap or Secret of a compressed document.
//
// The first part, the head, has a fixed name and says which others belong to it. They are named after the checksum
// and written before it, so that until the head is replaced the document before stays whole.
type part struct {
	metav1.ObjectMeta
	data []byte
}

// split compresses a document into its parts, the head first.
func split(meta metav1.ObjectMeta, document []byte) ([]part, error) {
	if len(document) > maxSize {
		return nil, tooLarge(maxSize)
	}
	compressed, err := compress(document)
	if err != nil {
		return nil, err
	}
	chunks := slices.Collect(slices.Chunk(compressed, partSize))
	sum := checksum(compressed)
	parts := make([]part, len(chunks))
	for i, chunk := range chunks {
		parts[i] = part{ObjectMeta: meta, data: chunk}
		parts[i].Annotations = map[string]string{
			formatAnnotation: formatVersion, checksumAnnotation: sum, partsAnnotation: strconv.Itoa(len(chunks)),
		}
		maps.Copy(parts[i].Annotations, meta.Annotations)
		if i > 0 {
			parts[i].Name = partName(meta.Name, sum, i)
			parts[i].Annotations[headAnnotation] = meta.Name
		}
	}
	return parts, nil
}

func partName(head, sum string, index int) string {
	return fmt.Sprintf("%s.%.12s.%d", head, sum, index)
}

func isHead(meta metav1.ObjectMeta) bool { return meta.Annotations[headAnnotation] == "" }

// otherParts returns the names of the parts that follow a head.
func otherParts(head part) ([]string, error) {
	format := head.Annotations[formatAnnotation]
	if format != formatVersion && format != "" {
		return nil, fmt.Errorf("its format is %q, not %s: %w", format, formatVersion, record.ErrNewerVersion)
	}
	count, err := strconv.Atoi(head.Annotations[partsAnnotation])
	if format == "" || err != nil || count < 1 || count > maxParts {
		return nil, errors.New("it was edited: its annotations are not those that kz wrote")
	}
	names := make([]string, count-1)
	for i := range names {
		names[i] = partName(head.Name, head.Annotations[checksumAnnotation], i+1)
	}
	return names, nil
}

// join undoes [split].
func join(parts []part) ([]byte, error) {
	var compressed []byte
	for _, p := range parts {
		compressed = append(compressed, p.data...)
	}
	if checksum(compressed) != parts[0].Annotations[checksumAnnotation] {
		return nil, errors.New("it was cut off or edited: its content does not match its checksum")
	}
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return readBounded(reader, maxSize)
}

func compress(document []byte) ([]byte, error) {
	var out bytes.Buffer
	writer, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	// The salt gives every write its own checksum, from which no Secret's value can be guessed.
	writer.Comment = rand.Text()
	_, err = writer.Write(document)
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
