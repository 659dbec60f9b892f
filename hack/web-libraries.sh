#!/usr/bin/env bash
# Copies the web view's libraries from npm into FOLDER, so that building the CLI needs only Go.
# Usage: web-libraries.sh FOLDER PREACT_VERSION HTM_VERSION
set -euo pipefail

folder=$1
packages=$(mktemp -d)
trap 'rm -rf "$packages"' EXIT
npm install --silent --ignore-scripts --prefix "$packages" "preact@$2" "htm@$3"
from=$packages/node_modules

# A browser cannot import by a package's name without an inline import map, which the page's security policy forbids.
copy() { sed -e 's|from"preact"|from"./preact.js"|' -e '/^\/\/# sourceMappingURL=/d' "$from/$1" >"$folder/$2"; }

mkdir -p "$folder"
copy preact/dist/preact.mjs preact.js
copy preact/hooks/dist/hooks.mjs hooks.js
copy htm/dist/htm.mjs htm.js
cp "$from/preact/LICENSE" "$folder/preact.LICENSE"
cp "$from/htm/LICENSE" "$folder/htm.LICENSE"
