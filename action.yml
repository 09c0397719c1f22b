name: Cordon
description: Runs an AI agent in a sandbox, with its API key kept outside and its requests redacted.
branding: {icon: shield, color: green}

inputs:
  run:
    description: The bash script that starts the agent. Turn the agent's own sandbox off.
    required: true
  upstream:
    description: The model provider, such as https://api.anthropic.com.
    required: true
  api-key:
    description: The provider's key. The agent gets only a stand-in.
  allow-hosts:
    description: Other hosts that the agent may reach, separated by spaces, commas or lines.
  allow-env:
    description: Variables to let in although they look secret, separated likewise.
  config:
    description: A Cordon configuration file. It may loosen the policy, so never take it from a pull request.
  timeout:
    description: When to stop the agent.
    default: 30m
  working-directory:
    description: Where the agent starts.
    default: .
  audit-key:
    description: A key of your own for the audit log's hash chain, so that the uploaded log can be verified anywhere.
  artifact:
    description: The name under which the audit log is uploaded.
    default: cordon-audit
  binary:
    description: A cordon binary to use, instead of building this action's source.

outputs:
  chain-head:
    description: The hash of the audit log's last record.
    value: ${{ steps.report.outputs.chain-head }}

runs:
  using: composite
  steps:
    - id: setup
      shell: bash
      run: |
        echo "folder=$(mktemp -d "$RUNNER_TEMP/cordon.XXXXXX")" >> "$GITHUB_OUTPUT"
        echo "source=$("$GITHUB_ACTION_PATH/adapters/ci/install.sh" --source-hash)" >> "$GITHUB_OUTPUT"
    - if: inputs.binary == ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/cordon-build
        key: cordon-${{ runner.arch }}-${{ steps.setup.outputs.source }}
    - id: install
      shell: bash
      env:
        FOLDER: ${{ steps.setup.outputs.folder }}
        CORDON_CI_BINARY: ${{ inputs.binary }}
        CORDON_CI_BUILD: ${{ runner.temp }}/cordon-build
      run: '"$GITHUB_ACTION_PATH/adapters/ci/install.sh" "$FOLDER"'
    - id: agent
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FOLDER: ${{ steps.setup.outputs.folder }}
        CORDON_CI_RUN: ${{ inputs.run }}
        CORDON_CI_UPSTREAM: ${{ inputs.upstream }}
        CORDON_CI_ALLOW_HOSTS: ${{ inputs.allow-hosts }}
        CORDON_CI_ALLOW_ENV: ${{ inputs.allow-env }}
        CORDON_CI_CONFIG: ${{ inputs.config }}
        CORDON_CI_TIMEOUT: ${{ inputs.timeout }}
        CORDON_GATEWAY_KEY: ${{ inputs.api-key }}
        CORDON_AUDIT_KEY: ${{ inputs.audit-key }}
      run: '"$FOLDER/run.sh"'
    - id: report
      if: always() && steps.install.outcome == 'success'
      shell: bash
      env:
        FOLDER: ${{ steps.setup.outputs.folder }}
        CORDON_AUDIT_KEY: ${{ inputs.audit-key }}
      run: '"$FOLDER/report.sh" "$FOLDER/artifact" >> "$GITHUB_STEP_SUMMARY"'
    - if: always() && steps.install.outcome == 'success'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.setup.outputs.folder }}/artifact
