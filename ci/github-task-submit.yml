# Your own test program on cards from the task-submit queue, with one history for all jobs.
# Copy this to .github/workflows/cards.yml, and task-submit.sh to ci/ in your repository.
name: cards

on:
  pull_request:
  schedule:
    - cron: "17 * * * *"

permissions:
  contents: read

jobs:
  cards:
    runs-on: [self-hosted, linux]
    timeout-minutes: 75  # most of it may be spent waiting for cards
    env:
      PAIRQUAL_HISTORY: /shared/pairqual  # every runner must be able to write here
      PAIRQUAL_CARDS: "4"
      # A pull request takes two good cards of the four. The hourly job tests all their pairs.
      PAIRQUAL_PICK: ${{ github.event_name == 'pull_request' && '2' || '' }}
      PAIRQUAL_FLAGS: ${{ vars.PAIRQUAL_FLAGS }}
    steps:
      - uses: actions/checkout@v4

      # Build ./link_test here.

      - name: Test on the granted cards
        shell: bash
        run: |
          PAIRQUAL_RUNS=$RUNNER_TEMP/pairqual exec ci/task-submit.sh exec --recipe ascend \
            --timeout 60s --on-fault 'timeout 20 npu-smi info' -- ./link_test

      - name: Write the history of all cards to the job's summary
        if: always()
        shell: bash
        run: pairqual report "$PAIRQUAL_HISTORY" --since 30d --format markdown >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the run directory
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: pairqual-run-${{ github.run_attempt }}
          path: ${{ runner.temp }}/pairqual
