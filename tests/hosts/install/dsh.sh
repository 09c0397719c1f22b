#!/bin/bash
# Installs DeepSeek Harness from npm, and the Node that it needs from conda-forge. Does nothing if they are there.
set -euo pipefail

folder=${CORDON_TEST_HOSTS:-/var/tmp/cordon-hosts}/dsh
pins=$(dirname "$0")/../dsh/package.json
cmp --silent "$pins" "$folder/installed" && exit

mkdir -p "$folder"
if [[ ! -x $folder/node/bin/node ]]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches Node 24 for DSH." >&2 && exit 1; }
  micromamba create --quiet --yes --prefix "$folder/node" --override-channels --channel conda-forge nodejs=24
fi
cp "$pins" "$folder"
PATH=$folder/node/bin:$PATH npm install --prefix "$folder" --legacy-peer-deps --no-audit --no-fund --loglevel error
chmod -R a+rX "$folder"
cp "$pins" "$folder/installed"
