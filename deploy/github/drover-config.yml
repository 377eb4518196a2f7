# Copy to .github/workflows/. It gates a pull request on a service's own configuration, and compares that with the base branch's.
name: drover-config

on:
  pull_request:

permissions:
  contents: read

env:
  DROVER_VERSION: latest # pin a version, and the same files always give the same figures
  CONFIG: deploy/orders.yaml # a file or a folder: Istio, Envoy, resilience4j or LiteLLM
  SCENARIOS: resilience # a folder of the repository, or a built-in name
  EXPECT: "{orders: [collapse == 0, amplification < 2]}" # by the names that "drover check" prints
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

      - name: Run the configuration
        run: |
          mkdir -p drover-out
          drover run "$SCENARIOS" --policies "$CONFIG" --set "expect=$EXPECT" --engine sim --runs "$RUNS" --format markdown \
            --out drover-out/results.json --out drover-out/report.html >> "$GITHUB_STEP_SUMMARY"

      - name: Compare with the base branch
        if: ${{ !cancelled() }}
        run: |
          files=$(git ls-tree "origin/$GITHUB_BASE_REF" -- "$CONFIG")
          if [ -z "$files" ]; then
            echo "The base branch has no configuration to compare with." >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          base=$(mktemp -d)
          git archive "origin/$GITHUB_BASE_REF" "$CONFIG" | tar -x -C "$base"
          # Both sides face this branch's scenarios, so that only the configuration differs.
          drover run "$SCENARIOS" --policies "$base/$CONFIG" --engine sim --runs "$RUNS" --out drover-out/base.json
          drover diff drover-out/base.json drover-out/results.json --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: drover-config
          path: drover-out/
