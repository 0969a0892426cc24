---
name: slow

"on":
  schedule:
    - cron: "17 2 * * 6"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      runs: ${{ steps.list.outputs.runs }}
    steps:
      - uses: actions/checkout@v5
      - id: list
        run: echo "runs=$(make --silent list-runs | jq -R . | jq --slurp --compact-output .)" >>"$GITHUB_OUTPUT"

  scenario:
    needs: list
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        run: ${{ fromJSON(needs.list.outputs.runs) }}
    steps:
      - uses: actions/checkout@v5
        with:
          # Two scenarios build a cluster with an earlier release.
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make "$RUN"
        env:
          RUN: ${{ matrix.run }}
