# Copy to .github/workflows/. It runs the scenarios, compares a pull request with its base, and publishes the report.
name: drover

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  DROVER_VERSION: latest # pin a version, and the same scenarios always give the same figures
  SCENARIOS: resilience # a folder of the repository
  RUNS: "10"

jobs:
  drover:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the base branch too
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install
        run: go install "github.com/drover/drover/cmd/drover@$DROVER_VERSION"

      - name: Run the scenarios
        run: |
          mkdir -p drover-out
          drover run "$SCENARIOS" --engine sim --runs "$RUNS" --format markdown \
            --out drover-out/results.json --out drover-out/report.html --out drover-out/junit.xml >> "$GITHUB_STEP_SUMMARY"

      - name: Compare with the base branch
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: |
          files=$(git ls-tree "origin/$GITHUB_BASE_REF" -- "$SCENARIOS")
          if [ -z "$files" ]; then
            echo "The base branch has no scenarios to compare with." >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          base=$(mktemp -d)
          git archive "origin/$GITHUB_BASE_REF" "$SCENARIOS" | tar -x -C "$base"
          # 1 means that an expectation fails on the base branch, which this change may well be the fix for.
          drover run "$base/$SCENARIOS" --engine sim --runs "$RUNS" --out drover-out/base.json || [ $? -eq 1 ]
          drover diff drover-out/base.json drover-out/results.json --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: drover
          path: drover-out/
