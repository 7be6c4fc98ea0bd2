# Copy this to .github/workflows/. Set the repository variable PACER_SOURCE to pacer's git URL, as git+https://…
name: Claude, within a budget
on:
  workflow_dispatch:
    inputs:
      task:
        description: What Claude is to do
        required: true
permissions:
  contents: read
env:
  PACER_SOURCE: ${{ vars.PACER_SOURCE }}

jobs:
  command:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: |
          pipx install --python 3.15 "$PACER_SOURCE"
          npm install --global @anthropic-ai/claude-code
      - name: Run the task
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ inputs.task }}
        # It exits with 3 if the budget cut the work short. A directive in the task is only text.
        run: printf %s "$TASK" | pacer run "+\$5" +20min --summary "$GITHUB_STEP_SUMMARY" -- claude -p

  # The same with Anthropic's action, which starts the client itself.
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: |
          pipx install --python 3.15 "$PACER_SOURCE"
          npm install --global @anthropic-ai/claude-code
      - name: Wrap the client
        run: |
          cat > "$RUNNER_TEMP/paced-claude" <<'EOF'
          #!/bin/sh
          case $1 in plugin | --version) exec claude "$@" ;; esac
          exec pacer run '+$5' +20min --summary "$GITHUB_STEP_SUMMARY" -- claude "$@"
          EOF
          chmod +x "$RUNNER_TEMP/paced-claude"
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          prompt: ${{ inputs.task }}
          path_to_claude_code_executable: ${{ runner.temp }}/paced-claude
      - name: Fail if the budget cut the work short # the action does not wait for the client's exit status
        run: pacer report --fail-if-stopped
