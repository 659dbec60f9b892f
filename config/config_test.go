package config_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/millrace-dev/millrace/config"
)

func TestCRDsFitAClientSideApply(t *testing.T) {
	g := NewWithT(t)
	crds, err := config.CRDs()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(crds).NotTo(BeEmpty())
	for _, crd := range crds {
		// kubectl keeps this JSON in an annotation, whose size is limited. The margin is for what installers add.
		lastApplied, err := json.Marshal(crd)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(len(lastApplied)).To(BeNumerically("<", validation.TotalAnnotationSizeLimitB*9/10), crd.Name)
	}
}

func TestOnlyEmbeddedTypesLoseTheirDescriptions(t *testing.T) {
	g := NewWithT(t)
	crds, err := config.CRDs()
	g.Expect(err).NotTo(HaveOccurred())
	var job *apiextensionsv1.CustomResourceDefinition
	g.Expect(crds).To(ContainElement(HaveField("Spec.Names.Kind", "Job"), &job))

	spec := job.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	for _, ours := range []*apiextensionsv1.JSONSchemaProps{&spec, spec.Properties["steps"].Items.Schema} {
		for name, field := range ours.Properties {
			g.Expect(field.Description).NotTo(BeEmpty(), name)
		}
		g.Expect(ours.Properties["podTemplate"].Properties["spec"].Description).To(BeEmpty())
	}
}
