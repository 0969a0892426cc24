---
name: test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The real images. Once the last two have passed, take their tested_on out of systems.yml.
        system: [debian12, debian13, ubuntu2404, el9]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: docker://rhysd/actionlint:1.7.12
      - run: .ci/run
        env:
          SYSTEMS: ${{ matrix.system }}
