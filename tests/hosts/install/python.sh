#!/bin/bash
# Builds the Python package's wheel, around the debug binary.
set -euo pipefail
cd "$(dirname "$0")/../../.."

folder=${CORDON_TEST_HOSTS:-/var/tmp/cordon-hosts}/wheel
rm -rf "$folder"
target/test-env/bin/pip wheel --quiet --no-deps --wheel-dir "$folder" \
  --config-settings build-args='--profile dev --locked' ./adapters/python
chmod -R a+rX "$folder"
