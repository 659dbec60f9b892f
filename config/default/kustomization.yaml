apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millrace-system
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
- ../store
labels:
- pairs:
    app.kubernetes.io/name: millrace
  includeTemplates: true
