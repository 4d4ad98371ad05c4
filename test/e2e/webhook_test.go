package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhook admits an object only while the Deployment in its spec.target exists, as an autoscaler's webhook does.
func (s *scenario) webhook(args []string) {
	deployments := s.harness.Client.AppsV1().Deployments(s.workspace.Namespace)
	server := httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		var (
			review admissionv1.AdmissionReview
			object struct {
				Spec struct {
					Target       string
					PassesDryRun bool
				}
			}
		)
		if json.NewDecoder(request.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &object) != nil {
			http.Error(reply, "this is no admission review", http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_, err := deployments.Get(request.Context(), object.Spec.Target, metav1.GetOptions{})
		if err != nil && (!*review.Request.DryRun || !object.Spec.PassesDryRun) {
			review.Response.Allowed, review.Response.Result = false, &metav1.Status{Message: err.Error()}
		}
		_ = json.NewEncoder(reply).Encode(review) // The API server reports a broken reply.
	}))
	s.Defer(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s.replace([]string{args[0], "WEBHOOK_URL", server.URL})
	s.replace([]string{args[0], "WEBHOOK_CA", base64.StdEncoding.EncodeToString(authority)})
}
