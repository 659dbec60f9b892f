package behaviour

import (
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// userWith returns a client for a user who has one of Kubernetes' standard roles in the namespace.
// It binds the roles that would be aggregated into that role, because a local cluster has no controller to do so.
func userWith(t *testing.T, ns *harness.Namespace, role string) client.Client {
	t.Helper()
	var parts rbacv1.ClusterRoleList
	ns.Must(ns.Client.List(t.Context(), &parts, client.MatchingLabels{"rbac.authorization.k8s.io/aggregate-to-" + role: "true"}))
	for _, part := range parts.Items {
		ns.Create(&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: role + "-"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: part.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role + "-user"}},
		})
	}
	config := rest.CopyConfig(ns.Config)
	config.Impersonate.UserName = role + "-user"
	user, err := client.New(config, client.Options{Scheme: ns.Client.Scheme()})
	ns.Must(err)
	return user
}

func TestUsersWriteJobsAndNothingBelowThem(t *testing.T) {
	ns := harness.New(t)
	ctx := t.Context()
	editor, viewer := userWith(t, ns, "edit"), userWith(t, ns, "view")
	job := ns.Start(`steps: [{name: a, count: 1}]`).Succeeds()
	stage, taskSet := &job.Stages()[0], &job.TaskSets()[0]
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"seen": "yes"}}}`))
	forbidden := MatchError(apierrors.IsForbidden, "IsForbidden")

	ns.Eventually(func() error { return editor.Patch(ctx, job.Get(), label) }).Should(Succeed())
	ns.Expect(editor.Status().Patch(ctx, job.Get(), label)).To(forbidden)
	for _, object := range []client.Object{stage, taskSet} {
		ns.Eventually(func() error { return viewer.Get(ctx, client.ObjectKeyFromObject(object), object) }).Should(Succeed())
		ns.Expect(editor.Patch(ctx, object, label)).To(forbidden)
		ns.Expect(editor.Status().Patch(ctx, object, label)).To(forbidden)
		ns.Expect(editor.Delete(ctx, object)).To(forbidden)
		ns.Expect(editor.Create(ctx, object)).To(forbidden)
	}
	ns.Expect(viewer.Delete(ctx, job.Get())).To(forbidden)
	ns.Expect(editor.Create(ctx, &v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}})).To(forbidden)
}

func TestTaskPodsMeetRestrictedPodSecurity(t *testing.T) {
	ns := harness.New(t)
	ns.Label("pod-security.kubernetes.io/enforce", "restricted")
	ns.Put("in.txt", "b\na\nb\n")
	ns.Start(`
podTemplate:
  spec:
    securityContext: {runAsNonRoot: true, runAsUser: 12345, seccompProfile: {type: RuntimeDefault}}
    containers:
    - name: task
      securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
steps:
- {name: lines, read: {paths: ["pvc://data/in.txt"]}, script: 'cat >"$TMPDIR/copy"; cat "$TMPDIR/copy"'}
- {name: unique, from: [lines], shuffle: {by: Hash, partitions: 1}, command: [uniq], write: {path: "pvc://data/out"}}
`).Succeeds()
	ns.Same(ns.Output("out"), "a\nb\n")
}
