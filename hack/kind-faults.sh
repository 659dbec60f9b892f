#!/usr/bin/env bash
# Breaks and mends a kind cluster, as E2E_FAULTS for `make test-chaos`.
#   kind-faults.sh CLUSTER kill|start|cut|heal NODE
#   kind-faults.sh CLUSTER api-stop|api-start
set -euo pipefail

tool=${CONTAINER_TOOL:-docker}
control=$1-control-plane node=${3:-}
manifest=/etc/kubernetes/manifests/kube-apiserver.yaml

filter() { for chain in PREROUTING POSTROUTING; do "$tool" exec "$node" iptables -t mangle "$1" "$chain" "${interface[$chain]}" eth0 -j DROP; done; }
declare -A interface=([PREROUTING]=-i [POSTROUTING]=-o)

case $2 in
  # Cut first, so that no peer hears its connections close.
  kill) filter -I && "$tool" kill "$node" ;;
  start) "$tool" start "$node" ;;
  cut) filter -I ;;
  heal) filter -D ;;
  api-stop) "$tool" exec "$control" mv "$manifest" /root/ ;;
  api-start)
    "$tool" exec "$control" mv "/root/${manifest##*/}" "$manifest"
    "$tool" exec "$control" timeout 120 sh -c 'until kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /readyz; do sleep 1; done'
    ;;
  *) echo "unknown fault: $2" >&2; exit 2 ;;
esac
