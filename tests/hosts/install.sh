#!/bin/bash
# Installs the agent hosts that the tests drive into $CORDON_TEST_HOSTS, from npm. Does nothing if they are there.
set -euo pipefail

hosts=${CORDON_TEST_HOSTS:-/var/tmp/cordon-hosts}

install() {
    local folder=$hosts/$1 package=$2
    [[ -f $folder/installed && $(<"$folder/installed") == "$package" ]] && return
    mkdir -p "$folder"
    npm install --prefix "$folder" --no-audit --no-fund --loglevel error "$package"
    chmod -R a+rX "$folder"
    echo "$package" >"$folder/installed"
}

install claude-code @anthropic-ai/claude-code@2.1.358
install codex @openai/codex@0.177.4
