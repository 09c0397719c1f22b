# The plugin provides both of these services.
- id: sandbox
  disabled: true
- id: code-runtime
  disabled: true
- insert:
    - id: cordon
      name: dsh-cordon
