apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/millrace.dev_caches.yaml
- bases/millrace.dev_debugtickets.yaml
- bases/millrace.dev_jobs.yaml
- bases/millrace.dev_logtickets.yaml
- bases/millrace.dev_pools.yaml
- bases/millrace.dev_stages.yaml
- bases/millrace.dev_streams.yaml
- bases/millrace.dev_tasksets.yaml
