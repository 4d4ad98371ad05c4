package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// request is an entry of the audit log.
type request struct {
	Verb, RequestURI, Stage string
	ObjectRef               struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus          struct{ Code int }
}

func (r request) String() string {
	return strings.TrimRight(fmt.Sprintf("%s %s/%s/%s", r.Verb, r.ObjectRef.Resource, r.ObjectRef.Name, r.ObjectRef.Subresource), "/")
}

func (r request) wrote() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb) &&
		!slices.Contains([]string{"exec", "portforward"}, r.ObjectRef.Subresource) &&
		!strings.HasSuffix(r.ObjectRef.Resource, "reviews") &&
		!strings.Contains(r.RequestURI, "dryRun=") && r.ResponseStatus.Code < http.StatusMultipleChoices
}

func (s *scenario) mark([]string) {
	if s.harness.AuditLog == "" {
		s.Fatalf("this cluster has no audit log; put [audit] before the line")
	}
	info, err := os.Stat(s.harness.AuditLog)
	s.Check(err)
	s.auditOffset = info.Size()
	s.auditOffset += int64(len(s.auditSinceMark()))
}

func (s *scenario) writes([]string) {
	out := s.Stdout()
	for _, r := range s.ownRequests() {
		if r.wrote() {
			fmt.Fprintln(out, r)
		}
	}
}

func (s *scenario) requests([]string) {
	out := s.Stdout()
	for _, r := range s.ownRequests() {
		fmt.Fprintln(out, r, r.ResponseStatus.Code, r.RequestURI)
	}
}

func (s *scenario) ownRequests() []request {
	if s.auditOffset < 0 {
		s.Fatalf("there was no mark before this line")
	}
	var own []request
	for line := range bytes.Lines(s.auditSinceMark()) {
		if !bytes.Contains(line, []byte(s.workspace.Namespace)) {
			continue
		}
		var r request
		s.Check(json.Unmarshal(line, &r))
		if r.Stage == "ResponseComplete" && strings.Contains(r.ObjectRef.Namespace+"/"+r.ObjectRef.Name, s.workspace.Namespace) {
			own = append(own, r)
		}
	}
	return own
}

// auditSinceMark returns whole lines, up to a request made now: the server logs a request after answering it.
func (s *scenario) auditSinceMark() []byte {
	sentinel := rand.Text()
	s.Check(s.harness.Client.Discovery().RESTClient().Get().AbsPath("/version").Param("mark", sentinel).Do(context.Background()).Error())
	log, err := os.Open(s.harness.AuditLog)
	s.Check(err)
	defer log.Close()
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		text, err := io.ReadAll(io.NewSectionReader(log, s.auditOffset, math.MaxInt64))
		s.Check(err)
		if bytes.Contains(text, []byte(sentinel)) {
			return text[:bytes.LastIndexByte(text, '\n')+1]
		}
	}
	s.Fatalf("%s is not this cluster's audit log", s.harness.AuditLog)
	return nil
}
