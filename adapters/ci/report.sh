#!/bin/bash
# report.sh DIR: makes DIR anew with the audit log and its CSV, and prints a summary in Markdown.
# It fails if the log's hash chain is broken.
set -euo pipefail
folder=$(dirname "$(readlink -f "$0")")
[[ -n ${CORDON_AUDIT_KEY:-} ]] || unset CORDON_AUDIT_KEY
artifact=${1:?name a folder for the audit log}
export CORDON_HOME=$folder/state

# The agent may have left a link under this name.
rm -rf -- "${artifact%/}"
mkdir -- "$artifact"
[[ ! -d $CORDON_HOME/audit ]] || cp -R -- "$CORDON_HOME/audit" "$artifact/audit"
"$folder/cordon" audit export --output "$artifact/audit.csv"

status=0
verdict=$("$folder/cordon" audit verify) || status=$?
if [[ -n ${GITHUB_OUTPUT:-} && $verdict =~ hash\ ([0-9a-f]+) ]]; then
  echo "chain-head=${BASH_REMATCH[1]}" >> "$GITHUB_OUTPUT"
fi
# Indented, so that a name which the agent chose stays text.
printf '### Cordon\n\n'
{ printf '%s\n\n' "$verdict"; "$folder/cordon" audit report; } | sed 's/^/    /'
exit "$status"
