# Copy into .gitlab-ci.yml, or include it. The runner needs pairqual and the devices.
pairqual:
  tags: [rdma]  # the tag of the host to test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  timeout: 30m
  variables:
    PAIRQUAL_FLAGS: ""  # more flags, such as --devices 0-7
  script:
    # A folder for each job, so that no earlier run can be checked by mistake.
    - run=pairqual-runs/$CI_JOB_ID
    # The flags are split into words, and a * among them is left for pairqual.
    - |
      set -f
      # shellcheck disable=SC2086
      pairqual run --out "$run" --time-limit 25m $PAIRQUAL_FLAGS || true
      set +f
    - pairqual report "$run" --format junit --output "$run/junit.xml"
    - pairqual report "$run" --check
  artifacts:
    when: always
    expire_in: 90 days
    paths:
      - pairqual-runs/$CI_JOB_ID/
    reports:
      junit: pairqual-runs/$CI_JOB_ID/junit.xml
