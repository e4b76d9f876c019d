name: stoprule night shift
description: Works through a plan with a coding agent, pushes what it finishes, and lists what needs a person.

inputs:
  plan:
    description: The plan, a committed Markdown checklist, prd.json or tasks.json.
    default: PLAN.md
  checks:
    description: Commands that must exit 0, one to a line. Without any, those of stoprule.toml apply.
  jobs:
    description: How many units are at work at once.
  allow-edits:
    description: With `true`, the agent may edit, use git locally, and run the checks.
    default: "false"
  allow:
    description: Other commands that it may run, one to a line. This implies `allow-edits`.
  stop-after-minutes:
    description: >
      When this job's runner stops, so that its work is pushed before the job's time-out. By default 330, or never on a
      machine of your own if `max-minutes` is given.
  max-minutes:
    description: The run's working time, over all of its jobs.
  max-dollars:
    description: The run's cost.
  max-starts:
    description: The run's sessions and helpers.
  host:
    description: The agent CLI, which must be on PATH. One of claude, codex, gemini and copilot, or several with commas.
    default: claude
  host-args:
    description: Its arguments, such as its model. They are split at spaces and quotes, and nothing is expanded.
  branch:
    description: The branch to work on. It is made if it does not exist.
    default: stoprule/night
  base:
    description: The branch that is merged in first, and that the pull request goes to.
    default: ${{ github.ref_name }}
  name:
    description: The run's name. Each plan in a repository needs its own name and branch.
    default: night
  unit:
    description: The number or title of the parked unit that `answer` is for.
  answer:
    description: The answer to that unit's question, or advice if it has stalled.
  push-untracked:
    description: With `true`, a parked unit's untracked files are pushed too. One of them may be a secret.
    default: "false"
  team-url:
    description: The URL of the team's ledger, from a secret.
  token:
    description: For fetching, pushing and the pull request. The agent does not get it.
    default: ${{ github.token }}
  python:
    description: A Python in which stoprule is installed. Without it, the action installs its own copy.

outputs:
  state:
    description: The run's state, such as `done` or `escalated`.
    value: ${{ steps.publish.outputs.state }}
  pull-request:
    description: The URL of the pull request, if there is one.
    value: ${{ steps.publish.outputs.pull-request }}

# Inputs reach the steps only through the environment, so no shell ever reads one as code.
runs:
  using: composite
  steps:
    - name: Install stoprule
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        EXTRA: ${{ inputs.team-url && '[team]' || '' }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/stoprule.XXXXXX")
        if [ -z "$PYTHON" ]; then
          python3 -m venv "$folder/venv"
          PYTHON=$folder/venv/bin/python
          "$PYTHON" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH$EXTRA"
        fi
        printf 'python=%s\nstate=%s\n' "$PYTHON" "$folder/state" >>"$GITHUB_OUTPUT"

    - name: Fetch the branch and merge the base
      id: prepare
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GH_TOKEN: ${{ inputs.token }}
        NIGHT_NAME: ${{ inputs.name }}
        NIGHT_BRANCH: ${{ inputs.branch }}
        NIGHT_BASE: ${{ inputs.base }}
      run: exec "$PYTHON" "$GITHUB_ACTION_PATH/action/steps.py" prepare

    # A cancelled job signals only the step's own process, so `exec` leaves no shell in between.
    - name: Work through the plan
      id: work
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        STOPRULE_HOME: ${{ steps.install.outputs.state }}
        NIGHT_TEAM_URL: ${{ inputs.team-url }}
        NIGHT_NAME: ${{ inputs.name }}
        NIGHT_PLAN: ${{ inputs.plan }}
        NIGHT_CHECKS: ${{ inputs.checks }}
        NIGHT_JOBS: ${{ inputs.jobs }}
        NIGHT_ALLOW_EDITS: ${{ inputs.allow-edits }}
        NIGHT_ALLOW: ${{ inputs.allow }}
        NIGHT_STOP_AFTER_MINUTES: ${{ inputs.stop-after-minutes }}
        NIGHT_MAX_MINUTES: ${{ inputs.max-minutes }}
        NIGHT_MAX_DOLLARS: ${{ inputs.max-dollars }}
        NIGHT_MAX_STARTS: ${{ inputs.max-starts }}
        NIGHT_HOST: ${{ inputs.host }}
        NIGHT_HOST_ARGS: ${{ inputs.host-args }}
        NIGHT_UNIT: ${{ inputs.unit }}
        NIGHT_ANSWER: ${{ inputs.answer }}
      run: exec "$PYTHON" "$GITHUB_ACTION_PATH/action/steps.py" work

    - name: Write the summary, push, and open the pull request
      id: publish
      if: always() && steps.prepare.outcome == 'success'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        STOPRULE_HOME: ${{ steps.install.outputs.state }}
        GH_TOKEN: ${{ inputs.token }}
        NIGHT_NAME: ${{ inputs.name }}
        NIGHT_BRANCH: ${{ inputs.branch }}
        NIGHT_BASE: ${{ inputs.base }}
        NIGHT_REPLACES: ${{ steps.prepare.outputs.replaces }}
        NIGHT_STOPPED_AFTER: ${{ steps.work.outputs.stopped-after }}
        NIGHT_PUSH_UNTRACKED: ${{ inputs.push-untracked }}
      run: exec "$PYTHON" "$GITHUB_ACTION_PATH/action/steps.py" publish

    - name: Keep the work that could not be pushed
      if: always() && steps.publish.outputs.bundle
      uses: actions/upload-artifact@v4
      with:
        name: stoprule-${{ steps.publish.outputs.bundle-name }}
        path: ${{ steps.publish.outputs.bundle }}
