package config_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (c cluster) testJoinKeys(t *testing.T) {
	g := NewWithT(t)
	create := func(name, shuffle string) error {
		return c.createJob(t, name, "steps: [{name: a, from: [b], join: [c, d], shuffle: {"+shuffle+"}}]")
	}
	refused := MatchError(ContainSubstring("step a has a key other than [1], so shuffle.joinKeys must"))

	for _, shuffle := range []string{"key: [2]", "key: [1, 2]", "key: [2], joinKeys: {c: [1]}", "key: [2], joinKeys: {c: [1], d: null}"} {
		g.Expect(create("bad", shuffle)).To(refused, shuffle)
	}
	g.Expect(create("bad", "joinKeys: {c: [0]}")).To(MatchError(ContainSubstring("greater than or equal to 1")))
	g.Expect(create("bad", "joinKeys: {c: []}")).To(MatchError(ContainSubstring("at least 1 items")))
	for name, shuffle := range map[string]string{
		"default": "", "first": "key: [1]", "one": "joinKeys: {c: [2]}", "all": "key: [2], joinKeys: {c: [1], d: [2]}",
	} {
		g.Expect(create(name, shuffle)).To(Succeed(), name)
	}

	crds := apiextensions.NewForConfigOrDie(c.config).ApiextensionsV1().CustomResourceDefinitions()
	setStepRules := func(change func(apiextensionsv1.ValidationRules) apiextensionsv1.ValidationRules) {
		crd, err := crds.Get(t.Context(), "jobs.millrace.dev", metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		step := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["steps"].Items.Schema
		step.XValidations = change(step.XValidations)
		g.Expect(crds.Update(t.Context(), crd, metav1.UpdateOptions{})).Error().NotTo(HaveOccurred())
	}
	var all apiextensionsv1.ValidationRules
	setStepRules(func(rules apiextensionsv1.ValidationRules) apiextensionsv1.ValidationRules {
		all = slices.Clone(rules)
		return slices.DeleteFunc(rules, func(rule apiextensionsv1.ValidationRule) bool { return strings.Contains(rule.Rule, "joinKeys") })
	})
	g.Eventually(create, time.Minute).WithArguments("stored", "key: [2]").Should(Succeed())
	setStepRules(func(apiextensionsv1.ValidationRules) apiextensionsv1.ValidationRules { return all })
	g.Eventually(create, time.Minute).WithArguments("stored", "key: [2]").Should(refused)

	patch := func(document string, subresource ...string) error {
		return send(t, c.RESTClient().Patch(types.MergePatchType).AbsPath(append([]string{jobsPath, "stored"}, subresource...)...), document)
	}
	g.Expect(patch("{metadata: {finalizers: [example.com/kept]}, spec: {suspend: true}}")).To(Succeed())
	g.Expect(patch("status: {phase: Running}", "status")).To(Succeed())
}
