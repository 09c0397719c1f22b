#!/bin/bash
# Runs $CORDON_CI_RUN in whole-agent mode. install.sh puts this script beside the binary.
set -euo pipefail
folder=$(dirname "$(readlink -f "$0")")
[[ -n ${CORDON_AUDIT_KEY:-} ]] || unset CORDON_AUDIT_KEY

flags=(--gateway "${CORDON_CI_UPSTREAM:?set the URL of the model provider}" --timeout "${CORDON_CI_TIMEOUT:-30m}")
# Adds the flag once for each word of the list.
each() {
  local words word
  IFS=$', \t\r\n' read -r -d '' -a words <<< "$2" || true
  for word in "${words[@]}"; do
    [[ -z $word ]] || flags+=("$1=$word")
  done
}
each --allow-host "${CORDON_CI_ALLOW_HOSTS:-}"
each --env "${CORDON_CI_ALLOW_ENV:-}"
[[ -z ${CORDON_CI_CONFIG:-} ]] || flags+=(--config "$CORDON_CI_CONFIG")
script=${CORDON_CI_RUN:?set the script that starts the agent}

if [[ -n ${GITHUB_ACTIONS:-} ]]; then
  # The runner obeys lines such as `::add-mask::` in a step's output, and the agent writes that output.
  resume=$(< /proc/sys/kernel/random/uuid)
  echo "::stop-commands::$resume"
  trap 'printf "\n::%s::\n" "$resume"' EXIT
fi
# One stream, so that nothing of the agent's can be read after the line above has been lifted.
CORDON_HOME=$folder/state "$folder/cordon" run "${flags[@]}" -- bash -eo pipefail -c "${script//$'\r\n'/$'\n'}" \
  < /dev/null 2>&1
