# Runs each goal of backlog.md in a job of its own, with the goals that it depends on.
# Get a goal's branch from its artifact: git fetch branch.bundle 'refs/heads/*:refs/heads/*'
name: backlog
on: workflow_dispatch
permissions:
  contents: read
env:
  GOALTUI_SOURCE: ${{ vars.GOALTUI_SOURCE }} # what pip installs, such as a git+https address
jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      ids: ${{ steps.list.outputs.ids }}
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: pipx install "$GOALTUI_SOURCE"
      - id: list
        run: |
          ids=$(goaltui queue add --file backlog.md)
          echo "ids=[${ids//$'\n'/,}]" >> "$GITHUB_OUTPUT"
  goal:
    needs: list
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        id: ${{ fromJSON(needs.list.outputs.ids) }}
    env:
      ID: ${{ matrix.id }}
    steps:
      - uses: actions/checkout@v4
      - name: Install # add your project's dependencies here
        run: |
          pipx install "$GOALTUI_SOURCE"
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Pursue the goal
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          goaltui queue add --file backlog.md
          goaltui queue run "$ID" --max-cost 10
      - name: Collect the branch and the receipt
        if: ${{ !cancelled() }}
        run: |
          mkdir "$RUNNER_TEMP/result"
          goaltui queue show "$ID" > "$RUNNER_TEMP/result/receipt.txt"
          branch=$(goaltui queue --json | jq -r '.[] | select(.id == env.ID) | .branch')
          if [ -n "$(git rev-list --ignore-missing "$branch" --not HEAD)" ]; then
            git bundle create "$RUNNER_TEMP/result/branch.bundle" "HEAD..$branch"
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: goal-${{ matrix.id }}
          path: ${{ runner.temp }}/result
