package faults

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// fault is one way for a request to go wrong.
type fault struct {
	name   string
	suits  func(step) bool
	inject func(*proxy, http.ResponseWriter, *http.Request)
	// lasts makes every later request to the same address fail too, so that retrying is no way out.
	lasts bool
	// passes says that kz must ride it out, and end as it would have without it.
	passes bool
	// maxTries, if set, is how often kz may send the request. Such a fault takes minutes, so only -all runs it.
	maxTries int
}

const (
	// watchLife is long enough for a watch to see some events, or to miss them.
	watchLife = 300 * time.Millisecond
	// slowFault stands for a timeout of etcd or a webhook. It outlasts the two seconds in which kz retries quick faults.
	slowFault = 2500 * time.Millisecond
)

func allFaults() []fault {
	always := func(step) bool { return true }
	writesDeployment := func(s step) bool { return s == step{"patch-deployments", 1} }
	return []fault{
		{name: "429", suits: always, inject: tooManyRequests, passes: true},
		{name: "500", suits: always, inject: internalError, passes: true},
		{name: "slow-500", suits: always, inject: timeOut, passes: true},
		{name: "dropped", suits: always, inject: dropConnection, passes: true},
		{name: "reply-lost", suits: step.isWrite, inject: loseReply, passes: true},
		{name: "watch-cut", suits: step.isWatch, inject: cutWatch, passes: true},
		{name: "watch-expired", suits: step.isWatch, inject: expireWatch, passes: true},
		{name: "lasting-500", suits: always, inject: internalError, lasts: true},
		{name: "lasting-reply-lost", suits: step.isWrite, inject: loseReply, lasts: true},
		// Two minutes are about 30 tries, as the pause between them grows to 5 s.
		{name: "lasting-429", suits: writesDeployment, inject: tooManyRequests, lasts: true, maxTries: 35},
		{name: "kill", suits: always, inject: kill},
	}
}

func tooManyRequests(_ *proxy, w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "1")
	writeStatus(w, apierrors.NewTooManyRequests("Too many requests, please try again later.", 1).ErrStatus)
}

func internalError(_ *proxy, w http.ResponseWriter, _ *http.Request) {
	writeStatus(w, metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: "etcdserver: leader changed"})
}

// timeOut lets a write through, as etcd may do before it reports a timeout.
func timeOut(p *proxy, w http.ResponseWriter, request *http.Request) {
	p.deliverUnanswered(request)
	time.Sleep(slowFault)
	writeStatus(w, metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: "etcdserver: request timed out"})
}

func writeStatus(w http.ResponseWriter, status metav1.Status) {
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // kz may have gone
}

func dropConnection(_ *proxy, _ http.ResponseWriter, request *http.Request) {
	harness.DropConnection(request)
}

func loseReply(p *proxy, w http.ResponseWriter, request *http.Request) {
	p.deliverUnanswered(request)
	dropConnection(p, w, request)
}

// kill strikes when it hurts most: the server has done the write, and kz has not heard so.
func kill(p *proxy, w http.ResponseWriter, request *http.Request) {
	p.deliverUnanswered(request)
	p.killKz()
	dropConnection(p, w, request)
}

func (p *proxy) deliverUnanswered(request *http.Request) {
	if request.Method != http.MethodGet && request.Header.Get("Upgrade") == "" {
		p.upstream.ServeHTTP(httptest.NewRecorder(), request)
	}
}

func cutWatch(p *proxy, w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), watchLife)
	defer cancel()
	p.upstream.ServeHTTP(w, request.WithContext(ctx))
}

// expireWatch lets events go by, and then has the server itself answer "too old resource version".
func expireWatch(p *proxy, w http.ResponseWriter, request *http.Request) {
	time.Sleep(watchLife)
	query := request.URL.Query()
	query.Set("resourceVersion", "1")
	query.Del("resourceVersionMatch")
	query.Del("sendInitialEvents")
	request.URL.RawQuery = query.Encode()
	p.upstream.ServeHTTP(w, request)
}
