package harness

import (
	"strings"

	"k8s.io/client-go/rest"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
)

// Operator returns the CLI's client of the operator, with an administrator's rights.
func (ns *Namespace) Operator() *inspect.Client { return ns.OperatorAs(ns.Config.Impersonate.UserName) }

// OperatorAs is Operator, but passes the API server's proxy as this user. A local cluster has no proxy.
func (ns *Namespace) OperatorAs(user string) *inspect.Client {
	ns.t.Helper()
	operator := &inspect.Client{User: ns.Client, Patience: Timeout}
	var err error
	if ns.Local != nil {
		operator.Route, err = inspect.Direct(ns.Local.Access().Operator, ns.Local.CA())
	} else {
		impersonating := rest.CopyConfig(ns.Config)
		impersonating.Impersonate.UserName = user
		operator.Route, err = inspect.ThroughProxy(impersonating, config.Namespace)
	}
	ns.Must(err)
	return operator
}

// KeptOutput returns the output of a step with keepOutput.
func (j *Job) KeptOutput(step v1alpha1.StepName) string {
	j.ns.t.Helper()
	var output strings.Builder
	j.ns.Must(j.ns.Operator().CopyOutput(j.ns.t.Context(), &output, j.Get(), step))
	return output.String()
}
