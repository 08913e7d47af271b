# This workflow has been checked with actionlint, but has never been run.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, sandbox: Seatbelt }
          - { os: ubuntu-24.04, sandbox: Landlock }
          - { os: ubuntu-24.04, sandbox: bubblewrap }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install programs on macOS
        if: runner.os == 'macOS'
        run: brew install ripgrep tmux
      - name: Install programs on Ubuntu, which refuses bubblewrap
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y bubblewrap ripgrep tmux
      - name: Enable bubblewrap, as doctor advises
        if: matrix.sandbox == 'bubblewrap'
        run: |
          printf 'abi <abi/4.0>,\nprofile bwrap /usr/bin/bwrap flags=(unconfined) {\n  userns,\n}\n' | sudo tee /etc/apparmor.d/bwrap
          sudo apparmor_parser -r /etc/apparmor.d/bwrap
      - name: Install goaltui
        run: python3 -m venv .venv && .venv/bin/pip install -q -e '.[dev]'
      # Tests that need a sandbox are skipped without one, so this step makes sure of it.
      - name: Prove the sandbox
        env:
          ANTHROPIC_API_KEY: made-up-key
          SANDBOX: ${{ matrix.sandbox }}
        run: |
          .venv/bin/goaltui doctor | tee "$RUNNER_TEMP/doctor"
          grep "sandbox  *$SANDBOX" "$RUNNER_TEMP/doctor"
          grep "could not write outside" "$RUNNER_TEMP/doctor"
      - name: Run the tests
        run: .venv/bin/pytest -n auto -m ''
