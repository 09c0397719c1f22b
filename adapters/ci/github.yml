name: Agent
on: workflow_dispatch
permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/cordon@COMMIT
        with:
          upstream: https://api.anthropic.com
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          allow-hosts: registry.npmjs.org
          run: claude -p "Fix the failing test" --allowedTools Bash,Read,Edit,Write
      - run: git diff --stat
