package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// secretsAnnotation lists the namespaces that hold a revision's Secrets, so that trimming need not read it.
const secretsAnnotation = "kubectl-kz/secrets-in"

// Revision is all that it takes to ship a revision again.
type Revision struct {
	Objects []manifest.Object
	// Settings is the content of kz.yaml.
	Settings []byte
	Source   record.Source
	// Owned is the release's inventory as the run began to write. A lost state is rebuilt from it.
	// The first version of kz stored none.
	Owned []manifest.Owned
	// Images were set on top of the overlay. The objects have them already.
	Images []record.Image
	// Unordered is true if hooks and waves were shipped as plain objects.
	Unordered bool
}

// IncompleteError reports a revision of which all or a part is gone.
type IncompleteError struct{ error }

// SaveRevision stores a revision, in place of any that a killed run left with that number.
func (r Release) SaveRevision(ctx context.Context, number int, revision Revision) error {
	public, secret, err := splitSecrets(revision, r.Namespace, rand.Text())
	if err == nil {
		err = each(slices.Concat([]string{""}, public.SecretsIn), func(_ int, namespace string) error {
			if namespace != "" {
				return writeBundle(ctx, r.secretsIn(namespace), r.secretsMeta(number), secret[namespace])
			}
			meta := r.revisionMeta(number)
			meta.Annotations[secretsAnnotation] = strings.Join(public.SecretsIn, ",")
			return writeBundle(ctx, r.configMaps(), meta, public)
		})
	}
	if err != nil {
		return fmt.Errorf("storing revision %d for rollback: %w", number, err)
	}
	return nil
}

// Revision reads a revision back.
func (r Release) Revision(ctx context.Context, number int) (Revision, error) {
	public, err := readBundle(ctx, r.configMaps(), r.revisionMeta(number).Name)
	if apierrors.IsNotFound(err) {
		return Revision{}, &IncompleteError{fmt.Errorf("revision %d of release %s: its manifest is not stored", number, r.Name)}
	}
	if err != nil {
		return Revision{}, err
	}
	secret := make([]bundle, len(public.SecretsIn))
	err = each(public.SecretsIn, func(i int, namespace string) (err error) {
		from, name := r.secretsIn(namespace), r.secretsMeta(number).Name
		secret[i], err = readBundle(ctx, from, name)
		if apierrors.IsNotFound(err) || err == nil && secret[i].Token != public.Token {
			err = &IncompleteError{fmt.Errorf("revision %d is not whole: %s, which held its Secrets, is gone", number, from.place(name))}
		}
		return err
	})
	if err != nil {
		return Revision{}, err
	}
	return mergeSecrets(public, secret)
}

// PublicRevision reads a revision without the objects that hold a secret value. It reads no Secret.
func (r Release) PublicRevision(ctx context.Context, number int) (Revision, error) {
	public, err := readBundle(ctx, r.configMaps(), r.revisionMeta(number).Name)
	if err != nil {
		return Revision{}, err
	}
	return mergeSecrets(public, nil)
}

func (r Release) revisionMeta(number int) metav1.ObjectMeta {
	meta := r.meta(kindRevision, strconv.Itoa(number))
	meta.Labels[revisionLabel] = strconv.Itoa(number)
	return meta
}

func (r Release) secretsMeta(number int) metav1.ObjectMeta {
	meta := r.meta(kindSecrets, r.Namespace, strconv.Itoa(number))
	meta.Labels[revisionLabel] = strconv.Itoa(number)
	return meta
}

func writeBundle(ctx context.Context, to documents, meta metav1.ObjectMeta, content bundle) error {
	document, err := marshal(content)
	if err != nil {
		return err
	}
	return to.write(ctx, meta, document)
}

func readBundle(ctx context.Context, from documents, name string) (bundle, error) {
	head, err := from.get(ctx, name)
	if err != nil {
		return bundle{}, err
	}
	return openBundle(ctx, from, head)
}

func openBundle(ctx context.Context, from documents, head part) (bundle, error) {
	document, err := from.open(ctx, head)
	if err != nil {
		return bundle{}, err
	}
	var content bundle
	if json.Unmarshal(document, &content) != nil {
		// The parser's message could quote a Secret's value.
		return bundle{}, &UnreadableError{Place: from.place(head.Name), Err: errors.New("it does not hold a manifest")}
	}
	return content, nil
}
