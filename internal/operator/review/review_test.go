package review_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/internal/operator/review"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// apiServer gives one answer, and remembers the question.
type apiServer struct {
	verdict authenticationv1.TokenReviewStatus
	err     error
	asked   authenticationv1.TokenReviewSpec
}

func (s *apiServer) Create(_ context.Context, question *authenticationv1.TokenReview, _ metav1.CreateOptions) (*authenticationv1.TokenReview, error) {
	s.asked = question.Spec
	return &authenticationv1.TokenReview{Status: s.verdict}, s.err
}

func accepting() *apiServer {
	return &apiServer{verdict: authenticationv1.TokenReviewStatus{
		Authenticated: true,
		Audiences:     []string{wire.Audience},
		User: authenticationv1.UserInfo{
			Username: "system:serviceaccount:team:default",
			Extra: map[string]authenticationv1.ExtraValue{
				"authentication.kubernetes.io/pod-name": {"words-0"},
				"authentication.kubernetes.io/pod-uid":  {"1234"},
			},
		},
	}}
}

func TestReviewNamesThePod(t *testing.T) {
	g := NewWithT(t)
	server := accepting()
	g.Expect(review.New(server).Review(t.Context(), "secret")).To(Equal(
		review.Caller{Namespace: "team", ServiceAccount: "default", PodName: "words-0", PodUID: "1234"}))
	g.Expect(server.asked).To(Equal(authenticationv1.TokenReviewSpec{Token: "secret", Audiences: []string{wire.Audience}}))
}

func TestReviewRefuses(t *testing.T) {
	for _, test := range []struct {
		message string
		token   string
		change  func(*apiServer)
		code    codes.Code
	}{
		{"no token", "", func(*apiServer) {}, codes.Unauthenticated},
		{"token expired", "t", func(s *apiServer) { s.verdict.Authenticated, s.verdict.Error = false, "token expired" }, codes.Unauthenticated},
		{"not for the audience", "t", func(s *apiServer) { s.verdict.Audiences = []string{"kubernetes"} }, codes.Unauthenticated},
		{"not for the audience", "t", func(s *apiServer) { s.verdict.Audiences = nil }, codes.Unauthenticated},
		{"not a service account's", "t", func(s *apiServer) { s.verdict.User.Username = "team:default" }, codes.Unauthenticated},
		{"not bound to a pod", "t", func(s *apiServer) { s.verdict.User.Extra = nil }, codes.Unauthenticated},
		{"connection refused", "t", func(s *apiServer) { s.err = errors.New("connection refused") }, codes.Unavailable},
	} {
		t.Run(test.message, func(t *testing.T) {
			g := NewWithT(t)
			server := accepting()
			test.change(server)
			_, err := review.New(server).Review(t.Context(), test.token)
			g.Expect(err).To(MatchError(ContainSubstring(test.message)))
			g.Expect(status.Code(err)).To(Equal(test.code))
		})
	}
}
