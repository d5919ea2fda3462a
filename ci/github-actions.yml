# Copy to .github/workflows/pairqual.yml. The runner needs pairqual and the devices.
name: pairqual

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  pairqual:
    runs-on: [self-hosted, linux]  # add the label of the host to test
    timeout-minutes: 30
    # More flags, such as --devices 0-7, come from a variable of the repository.
    env:
      PAIRQUAL_FLAGS: ${{ vars.PAIRQUAL_FLAGS }}
    # The runner empties RUNNER_TEMP for each job, so no earlier run can be checked by mistake.
    steps:
      - name: Test the pairs
        continue-on-error: true  # the last step gives the verdict
        timeout-minutes: 27
        shell: bash
        run: |
          read -d '' -ra flags <<<"$PAIRQUAL_FLAGS" || true
          exec pairqual run --out "$RUNNER_TEMP/pairqual" --time-limit 25m "${flags[@]}"

      - name: Write the JUnit file and the job's summary
        if: always()
        shell: bash
        run: |
          run=$RUNNER_TEMP/pairqual
          pairqual report "$run" --format junit --output "$run/junit.xml"
          pairqual report "$run" --format markdown >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the run directory
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: pairqual-run-${{ github.run_attempt }}
          path: ${{ runner.temp }}/pairqual

      - name: Publish the JUnit file
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: pairqual-junit-${{ github.run_attempt }}
          path: ${{ runner.temp }}/pairqual/junit.xml

      - name: Judge
        if: always()
        shell: bash
        run: pairqual report "$RUNNER_TEMP/pairqual" --check
