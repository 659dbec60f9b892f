package controllers

import (
	"context"
	"testing"

	"github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// statusServer gives each status that it is sent the version next.
type statusServer struct {
	client.SubResourceWriter
	next  string
	calls int
}

func (s *statusServer) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	s.calls++
	object.SetResourceVersion(s.next)
	return nil
}

type statusClient struct {
	client.Client
	server *statusServer
}

func (c statusClient) Status() client.SubResourceWriter { return c.server }

func TestWriteOnAReplacedVersionIsNotSent(t *testing.T) {
	g, server := gomega.NewWithT(t), &statusServer{next: "1"}
	c := newManagerClient(statusClient{server: server})
	write := func(version string) error {
		return c.UpdateStatus(t.Context(), &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{UID: "job", ResourceVersion: version}})
	}
	g.Expect(write("1")).To(gomega.Succeed())
	server.next = "2"
	g.Expect(write("1")).To(gomega.Succeed(), "the first write changed nothing")
	g.Expect(write("1")).To(gomega.MatchError(apierrors.IsConflict, "a conflict"))
	g.Expect(write("2")).To(gomega.Succeed())
	g.Expect(server.calls).To(gomega.Equal(3))
}
