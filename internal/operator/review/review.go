// Package review asks the API server which pod a service account token belongs to. That is how the
// operator knows the runners and stores that call it. [Reviewer.Review] is the entry point.
package review

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// How the API server describes the holder of a token that is bound to a pod.
const (
	serviceAccountPrefix = "system:serviceaccount:"
	podNameKey           = "authentication.kubernetes.io/pod-name"
	podUIDKey            = "authentication.kubernetes.io/pod-uid"
)

// maxReviews bounds the reviews in flight, so that a flood of callers cannot use up the operator's share of the API server.
const maxReviews = 32

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

// Caller is the pod that a token was issued to.
type Caller struct {
	Namespace      string
	ServiceAccount string
	PodName        string
	PodUID         types.UID
}

// TokenReviews is the part of client-go that a Reviewer uses.
type TokenReviews interface {
	Create(context.Context, *authenticationv1.TokenReview, metav1.CreateOptions) (*authenticationv1.TokenReview, error)
}

// Reviewer accepts tokens that are bound to a pod and meant for wire.Audience.
type Reviewer struct {
	reviews  TokenReviews
	inFlight *semaphore.Weighted
}

// New returns a Reviewer that sends each token to the API server.
func New(reviews TokenReviews) *Reviewer {
	return &Reviewer{reviews: reviews, inFlight: semaphore.NewWeighted(maxReviews)}
}

// Review names a token's pod. Its errors are gRPC statuses: Unauthenticated if the token is
// refused, and Unavailable if the API server gave no verdict, which the token itself may have caused.
func (r *Reviewer) Review(ctx context.Context, token string) (Caller, error) {
	if token == "" {
		return Caller{}, status.Error(codes.Unauthenticated, "the call carries no token")
	}
	if err := r.inFlight.Acquire(ctx, 1); err != nil {
		return Caller{}, status.Errorf(codes.Unavailable, "waiting to review the token: %v", err)
	}
	defer r.inFlight.Release(1)
	reply, err := r.ask(ctx, token)
	if err != nil {
		return Caller{}, status.Errorf(codes.Unavailable, "reviewing the token: %v", err)
	}
	return callerOf(reply.Status)
}

// Works reports whether the API server can review tokens at all. It sends a fixed token, so that no
// caller can fake an outage with a token that makes reviews fail.
func (r *Reviewer) Works(ctx context.Context) bool {
	_, err := r.ask(ctx, "not-a-token")
	return err == nil
}

func (r *Reviewer) ask(ctx context.Context, token string) (*authenticationv1.TokenReview, error) {
	return r.reviews.Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{wire.Audience}},
	}, metav1.CreateOptions{})
}

func callerOf(verdict authenticationv1.TokenReviewStatus) (Caller, error) {
	if !verdict.Authenticated {
		return Caller{}, status.Errorf(codes.Unauthenticated, "the API server refused the token: %s", verdict.Error)
	}
	// An authenticator that does not support audiences ignores the one in the request, so check the reply.
	if !slices.Contains(verdict.Audiences, wire.Audience) {
		return Caller{}, status.Errorf(codes.Unauthenticated, "the token is not for the audience %s", wire.Audience)
	}
	qualified, isServiceAccount := strings.CutPrefix(verdict.User.Username, serviceAccountPrefix)
	namespace, account, hasNamespace := strings.Cut(qualified, ":")
	if !isServiceAccount || !hasNamespace {
		return Caller{}, status.Error(codes.Unauthenticated, "the token is not a service account's")
	}
	names, uids := verdict.User.Extra[podNameKey], verdict.User.Extra[podUIDKey]
	if len(names) != 1 || len(uids) != 1 {
		return Caller{}, status.Error(codes.Unauthenticated, "the token is not bound to a pod")
	}
	return Caller{Namespace: namespace, ServiceAccount: account, PodName: names[0], PodUID: types.UID(uids[0])}, nil
}
