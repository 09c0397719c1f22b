# In the project's CI/CD settings, set CORDON_REPOSITORY, CORDON_COMMIT and, masked, CORDON_GATEWAY_KEY.
# The runner must allow user namespaces, as a shell executor or a privileged container does.
agent:
  image: rust:1.95-bookworm
  variables:
    CORDON_CI_FOLDER: /var/tmp/cordon-$CI_JOB_ID
    CORDON_CI_UPSTREAM: https://api.anthropic.com
    CORDON_CI_ALLOW_HOSTS: index.crates.io static.crates.io
    CORDON_CI_RUN: ./agent.sh
  script:
    - mkdir -m 700 "$CORDON_CI_FOLDER"
    - git clone --quiet "$CORDON_REPOSITORY" "$CORDON_CI_FOLDER/source"
    - git -C "$CORDON_CI_FOLDER/source" checkout --quiet "$CORDON_COMMIT"
    - '"$CORDON_CI_FOLDER/source/adapters/ci/install.sh" "$CORDON_CI_FOLDER"'
    - '"$CORDON_CI_FOLDER/run.sh"'
  after_script:
    - '"$CORDON_CI_FOLDER/report.sh" cordon-audit'
  artifacts:
    when: always
    paths: [cordon-audit]
