name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make races]
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install what a checkout needs
        run: apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates curl git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/firn
          key: tools-${{ strategy.job-index }}-${{ hashFiles('scripts/**', 'tests/support/**') }}
      # The public test data is not in the repository. With CI=true, its suites would fail.
      - run: CI='' ${{ matrix.command }} 2>&1 | tee "$RUNNER_TEMP/log"
        shell: bash # For pipefail.
      - name: Say what was skipped
        if: ${{ !cancelled() }}
        run: |
          {
            echo '### Skipped'
            sed -n 's/^SKIPPED /- /p' "$RUNNER_TEMP/log"
            echo '- The long suites: make sweep, model, chaos, mapping, gcs, trino, dist-test, clean-test, bench and soak'
          } | tee -a "$GITHUB_STEP_SUMMARY"
