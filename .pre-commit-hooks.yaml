- id: cordon-scan
  name: cordon scan
  description: Refuses a commit whose staged files hold a secret or a checksummed identifier.
  entry: cordon scan
  language: system
  types: [file]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, manual]
