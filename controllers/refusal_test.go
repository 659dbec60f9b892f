package controllers

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func forbidden(why string) error {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "job-x7k2p", errors.New(why))
}

func TestRefusal(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	denial := apierrors.NewConflict(pods, "p", nil)
	denial.ErrStatus.Message = `admission webhook "policy" denied the request`
	for name, test := range map[string]struct {
		err  error
		want *v1alpha1.Cause
	}{
		"a quota, without the generated name": {
			attempting("create a pod", forbidden("exceeded quota: cpu")),
			&v1alpha1.Cause{Reason: "QuotaExceeded", Message: "cannot create a pod: it is forbidden: exceeded quota: cpu"},
		},
		"what the API server passes on from etcd": {
			attempting("create a pod", apierrors.NewInternalError(errors.New("rpc error: code = Unavailable desc = no leader"))),
			&v1alpha1.Cause{Reason: reasonRefused, Message: "cannot create a pod: Internal error occurred: no leader"},
		},
		"Pod Security": {
			attempting("create a pod", forbidden("violates PodSecurity")),
			&v1alpha1.Cause{Reason: "PodSecurity", Message: "cannot create a pod: it is forbidden: violates PodSecurity"},
		},
		"a quota on TaskSets": {
			attempting(createTaskSet, forbidden("exceeded quota: count")),
			&v1alpha1.Cause{Reason: "TaskSetRefused", Message: "cannot create a TaskSet: it is forbidden: exceeded quota: count"},
		},
		"a webhook that answers with the code of a conflict": {
			attempting("delete a pod", denial),
			&v1alpha1.Cause{Reason: "Refused", Message: `cannot delete a pod: admission webhook "policy" denied the request`},
		},
		"a conflict": {apierrors.NewConflict(pods, "p", nil), nil},
		"throttling": {apierrors.NewTooManyRequests("slow down", 1), nil},
		"no answer":  {errors.New("connection refused"), nil},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(refusal(test.err)).To(Equal(test.want)) })
	}
}
