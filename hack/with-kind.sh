#!/usr/bin/env bash
# Runs a command against a new kind cluster of three workers, with the image IMG installed.
# The user's kubeconfig is neither read nor written.
#   KIND=bin/kind IMG=millrace:dev with-kind.sh COMMAND...
set -euo pipefail

work=$(mktemp -d)
name=millrace-$$
export KUBECONFIG=$work/kubeconfig
export E2E_KUBECONFIG=$KUBECONFIG E2E_DATA=$work/data E2E_NODE_DATA=/data
export E2E_FAULTS="$PWD/hack/kind-faults.sh $name"

finish() {
  # Task pods leave files there that only root can remove.
  "${CONTAINER_TOOL:-docker}" exec "$name-worker" find "$E2E_NODE_DATA" -mindepth 1 -delete || true
  "$KIND" delete cluster --name "$name"
  rm -rf "$work"
}
trap finish EXIT

# One folder on every worker stands in for a network file system.
mkdir -m 1777 "$E2E_DATA"
worker="{role: worker, extraMounts: [{hostPath: '$E2E_DATA', containerPath: $E2E_NODE_DATA}]}"
"$KIND" create cluster --name "$name" --wait 5m --config - <<END
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes: [{role: control-plane}, $worker, $worker, $worker]
END
"$KIND" load docker-image --name "$name" "$IMG"
make deploy IMG="$IMG"
"$@"
