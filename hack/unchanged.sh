#!/usr/bin/env bash
# Fails if a command changes any of the paths, whether or not they are committed.
#   unchanged.sh COMMAND PATH...
set -euo pipefail

command=$1
shift

checksums() { find "$@" -type f -exec cksum {} + | sort -k 3; }

before=$(checksums "$@")
bash -c "$command"
if ! diff <(echo "$before") <(checksums "$@"); then
  echo "The files above were out of date; '$command' has changed them." >&2
  exit 1
fi
