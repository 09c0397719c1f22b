# A project's rule file in the style that DSH users keep in .dsh/rules.yaml.
rules:
  - id: templates
    action: allow
    priority: 200
    match:
      paths: ["**/.env.example", "**/.env.sample"]

  - id: credentials
    action: deny
    priority: 190
    match:
      paths:
        - "**/.env"
        - "**/.env.*"
        - "**/.ssh/**"
        - "**/*.key"
    reason: "凭据文件不可读"

  - id: no-dump
    action: deny
    priority: 180
    match:
      tools: [bash, pwsh]
      argv:
        command: [printenv, env]

  - id: every-key
    action: deny
    priority: 100
    match:
      tools: [read, grep, bash, pwsh]
      params:
        description: ["*report*"]
      paths: ["**/reports/**"]
      argv:
        command: "cat"
        anyArg: ["**/*.csv"]
      agents: [main, subagent]
      when:
        platform: [darwin, linux]
    enabled: true
