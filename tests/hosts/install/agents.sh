#!/bin/bash
# Installs Claude Code and Codex from npm, and actionlint from conda-forge. Does nothing if they are there.
set -euo pipefail

hosts=${CORDON_TEST_HOSTS:-/var/tmp/cordon-hosts}

from_npm() {
  local folder=$hosts/$1 package=$2
  [[ -f $folder/installed && $(<"$folder/installed") == "$package" ]] && return
  mkdir -p "$folder"
  npm install --prefix "$folder" --no-audit --no-fund --loglevel error "$package"
  chmod -R a+rX "$folder"
  echo "$package" >"$folder/installed"
}

from_npm claude-code @anthropic-ai/claude-code@2.1.358
from_npm codex @openai/codex@0.177.4

if [[ ! -x $hosts/actionlint/bin/actionlint ]]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches actionlint." >&2 && exit 1; }
  micromamba create --quiet --yes --prefix "$hosts/actionlint" --override-channels --channel conda-forge actionlint
fi
