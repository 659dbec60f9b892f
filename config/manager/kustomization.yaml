apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- manager.yaml
- service.yaml
- disruption_budget.yaml
configurations:
- kustomizeconfig.yaml
