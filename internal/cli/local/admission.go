package local

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// admission stands in for a cluster's policy on pods. It stands between the operator and the API server, and refuses as
// invalid a pod that this machine cannot run, so that its Job fails at once and says why.
type admission struct {
	claims   map[string]string
	nodes    []string
	announce func(string)
	// warned has the warnings that have been given.
	warned sync.Map
}

// admit announces each of a pod's warnings once.
func (a *admission) admit(pod *corev1.Pod) error {
	warnings, err := review(pod, a.claims, a.nodes)
	for _, warning := range warnings {
		if _, given := a.warned.LoadOrStore(warning, true); !given {
			a.announce("warning: " + warning)
		}
	}
	return err
}

// refusal returns the answer to a request that creates such a pod, and nil for any other request.
func (a *admission) refusal(request *http.Request) *http.Response {
	if request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, "/pods") || request.GetBody == nil {
		return nil
	}
	body, _ := request.GetBody() // The body is in memory.
	encoded, _ := io.ReadAll(body)
	var pod corev1.Pod
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(encoded, nil, &pod); err != nil {
		return nil
	}
	err := a.admit(&pod)
	if err == nil {
		return nil
	}
	answer, _ := json.Marshal(metav1.Status{ // API types always marshal.
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid,
		Message: `Pod "` + pod.GenerateName + `" is invalid: ` + err.Error(),
	})
	return &http.Response{
		StatusCode: http.StatusUnprocessableEntity, Request: request,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(answer)),
	}
}
