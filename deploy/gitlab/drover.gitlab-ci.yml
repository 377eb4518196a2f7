# Copy into .gitlab-ci.yml, or include it. It runs the scenarios, compares a merge request with its target, and
# publishes the report. A scheduled pipeline spreads more runs over four jobs.
.drover:
  image: golang:1.26
  variables:
    DROVER_VERSION: latest # pin a version, and the same scenarios always give the same figures
    SCENARIOS: resilience # a folder of the repository
    RUNS: "10"
  before_script:
    - go install "github.com/drover/drover/cmd/drover@$DROVER_VERSION"
  artifacts:
    when: always
    paths: [drover-out/]

drover:
  extends: .drover
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - mkdir -p drover-out
    - drover run "$SCENARIOS" --engine sim --runs "$RUNS"
      --out drover-out/results.json --out drover-out/report.html --out drover-out/junit.xml
  artifacts:
    expose_as: drover report
    reports:
      junit: drover-out/junit.xml

drover-diff:
  extends: .drover
  needs: [drover]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always # a failed expectation is no reason not to compare
  script:
    - git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - |
      files=$(git ls-tree FETCH_HEAD -- "$SCENARIOS")
      if [ -z "$files" ]; then
        echo "The target branch has no scenarios to compare with."
        exit 0
      fi
    - base=$(mktemp -d)
    - git archive FETCH_HEAD "$SCENARIOS" | tar -x -C "$base"
    # 1 means that an expectation fails on the target branch, which this change may well be the fix for.
    - drover run "$base/$SCENARIOS" --engine sim --runs "$RUNS" --out drover-out/base.json > /dev/null || [ $? -eq 1 ]
    - drover diff drover-out/base.json drover-out/results.json

drover-shard:
  extends: .drover
  parallel: 4
  variables:
    RUNS: "100"
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - mkdir -p drover-out
    # GitLab counts from 1, and drover from 0.
    - drover run "$SCENARIOS" --engine sim --runs "$RUNS"
      --shard "$((CI_NODE_INDEX - 1))/$CI_NODE_TOTAL" --out "drover-out/shard-$CI_NODE_INDEX.json"

drover-merge:
  extends: .drover
  needs: [drover-shard]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - drover report drover-out/shard-*.json --out drover-out/results.json --out drover-out/report.html
