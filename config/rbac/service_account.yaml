apiVersion: v1
kind: ServiceAccount
metadata:
  name: millrace-manager
  namespace: millrace-system
---
# Stores have no rights. The account only gives their tokens a holder.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: millrace-store
  namespace: millrace-system
automountServiceAccountToken: false
