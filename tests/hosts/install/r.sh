#!/bin/bash
# Installs R, ellmer, lintr, testthat and what codeagent imports, from conda-forge. Does nothing if they are there.
set -euo pipefail

folder=${CORDON_TEST_HOSTS:-/var/tmp/cordon-hosts}/r
packages=(r-base=4.5 r-ellmer=0.4.0 r-htmltools r-lintr=3.3 r-processx r-testthat r-withr)

[[ -f $folder/installed && $(<"$folder/installed") == "${packages[*]}" ]] && exit
command -v micromamba >/dev/null || { echo "Install micromamba, which fetches R." >&2 && exit 1; }
rm -rf "$folder"
micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}"
chmod -R a+rX "$folder"
echo "${packages[*]}" >"$folder/installed"
