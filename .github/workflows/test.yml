name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      UV_PYTHON: "3.11"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - run: uv sync --locked --all-extras
      - run: uv run ruff check
      - run: uv run ruff format --check
      - run: uv run mypy
      - run: uv run lint-imports
      - run: .ci/wheels

  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
        include:
          - python: "3.11"
            extras: --all-extras
          - python: "3.15"
            extras: --all-extras --no-extra semantic # ONNX Runtime has no wheel for it
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    env:
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - name: Check files out with the line ends that they were committed with
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - run: uv sync --locked ${{ matrix.extras }}
      - name: The README's first command
        run: |
          uv run kenning recall "how are tokens counted" --from docs >"$RUNNER_TEMP/answer"
          grep "docs/reference/recall.md" "$RUNNER_TEMP/answer"
      - name: The README's second command
        run: uv run pytest
