# The gate on Apple's GPU backends. A hosted runner has a paravirtual GPU, not a real one.
name: macOS

# Only on request: a run takes eight macOS jobs of up to an hour.
on:
  workflow_dispatch:
    inputs:
      tier:
        description: Tier of the corpus
        type: choice
        options: [quick, standard, full]
        default: standard

permissions:
  contents: read

jobs:
  gate:
    name: ${{ matrix.backend }} ${{ matrix.shard }}/4
    # The GPU is reported to fail its first allocation on macos-14, and to miscompute on macos-26.
    runs-on: macos-15
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        backend: [torch-mps, mlx-gpu]
        shard: [1, 2, 3, 4]
    env:
      BACKEND: ${{ matrix.backend }}
      SHARD: ${{ matrix.shard }}
      TIER: ${{ inputs.tier }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        run: python -m pip install ".[${BACKEND%%-*}]"
      # The job's own time limit would lose the report. On SIGTERM the gate writes what it has.
      - name: Run the gate
        timeout-minutes: 60
        run: |
          mkdir reports
          indexspec run --backend="$BACKEND" --spec-tier="$TIER" --spec-shard="$SHARD/4" \
            --spec-report="reports/shard-$SHARD.json" > >(tee "reports/shard-$SHARD.log") 2>&1 &
          gate=$!
          (sleep 3000 && kill -TERM "$gate") > /dev/null 2>&1 &
          wait "$gate"
      - name: Upload whatever there is
        if: ${{ always() }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.backend }}-shard-${{ matrix.shard }}
          path: reports/
          if-no-files-found: warn

  merge:
    name: ${{ matrix.backend }}
    needs: gate
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        backend: [torch-mps, mlx-gpu]
    env:
      BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v8
        with:
          pattern: ${{ matrix.backend }}-shard-*
          merge-multiple: true
          path: shards
      - name: Install
        run: python -m pip install .
      # A new finding fails this step, after the report is written.
      - name: Join the shards
        run: indexspec merge shards/*.json --out "$BACKEND.json"
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.backend }}
          path: ${{ matrix.backend }}.json
          if-no-files-found: warn
