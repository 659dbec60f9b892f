# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: v2
name: millrace
description: Data-parallel batch jobs for any container, with Spark's scheduler.
type: application
version: 0.0.0-dev
kubeVersion: ">=1.30.0-0"
