#!/bin/bash
# install.sh DIR: puts cordon and the other scripts in DIR, outside the workspace that the agent will write to, and
# lets cordon make user namespaces on a machine that restricts them.
# install.sh --source-hash: prints a cache key for the build.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source=$(dirname "$(dirname "$here")")

if [[ ${1:?name a folder to install into} == --source-hash ]]; then
  cd "$source"
  find . \( -name .git -o -name target -o -name node_modules \) -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c1-32
  exit
fi
folder=$(readlink -f "$1")

binary=${CORDON_CI_BINARY:-}
if [[ -z $binary ]]; then
  build=${CORDON_CI_BUILD:-$folder/build}
  binary=$build/bin/cordon
  if [[ ! -x $binary ]]; then
    # Away from the workspace, whose toolchain file and cargo configuration must not shape the build.
    cd "$folder"
    cargo=(cargo)
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$source/Cargo.toml")
    if ! printf '%s\n' "$wanted" "$(rustc --version | cut -d' ' -f2)" | sort --version-sort --check=quiet; then
      rustup toolchain install --no-self-update --profile minimal "$wanted"
      cargo+=("+$wanted")
    fi
    "${cargo[@]}" install --locked --path "$source/supervisor" --root "$build"
  fi
fi
install -m 755 -T "$binary" "$folder/cordon"
install -m 755 -t "$folder" "$here/run.sh" "$here/report.sh"

if grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
  "$folder/cordon" doctor --apparmor-profile | sudo --non-interactive apparmor_parser --replace
fi
