# Copy to .github/workflows/. It spreads the runs over a matrix, and judges the expectations once they are merged.
name: drover-sharded

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  DROVER_VERSION: latest # pin a version: shards of different builds do not merge
  SCENARIOS: resilience # a folder of the repository
  RUNS: "100"

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install
        run: go install "github.com/drover/drover/cmd/drover@$DROVER_VERSION"
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: drover run "$SCENARIOS" --engine sim --runs "$RUNS" --shard "$SHARD/$SHARDS" --out "shard-$SHARD.json"
      - uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: shard-*.json

  merge:
    needs: shard
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install
        run: go install "github.com/drover/drover/cmd/drover@$DROVER_VERSION"
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Merge the shards
        run: |
          mkdir -p drover-out
          drover report shard-*.json --format markdown \
            --out drover-out/results.json --out drover-out/report.html >> "$GITHUB_STEP_SUMMARY"
      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: drover
          path: drover-out/
