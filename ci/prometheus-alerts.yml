# Alerts on what `pairqual report --format prometheus` writes, and on /metrics of `pairqual watch`.
# Copy this file, and name it under rule_files. Set the ages in PairqualStale and
# PairqualDeviceUntested to match how often you test.
groups:
  - name: pairqual
    rules:
      - alert: PairqualFinding
        expr: pairqual_findings{severity="fail", excuse="", synthetic="false"} > 0
        labels:
          severity: critical
        annotations:
          summary: "RDMA fault ({{ $labels.kind }}): {{ $labels.devices }}"

      # These two have the label `host`, by which an alert can reach whoever drains it.
      - alert: PairqualDeviceFailing
        expr: pairqual_device_failing{synthetic="false"} == 1
        labels:
          severity: critical
        annotations:
          summary: "RDMA device {{ $labels.device }} is failing"

      - alert: PairqualDeviceSlow
        expr: pairqual_device_standing{standing=~"degraded|slow", synthetic="false"} == 1
        labels:
          severity: warning
        annotations:
          summary: "RDMA device {{ $labels.device }} is {{ $labels.standing }}"

      # A run that tested too little finds nothing, but must not look healthy.
      - alert: PairqualNotPassing
        expr: pairqual_verdict{verdict!="pass", synthetic="false"} == 1
        labels:
          severity: warning
        annotations:
          summary: "pairqual's verdict is {{ $labels.verdict }}"

      - alert: PairqualStale
        expr: time() - pairqual_last_run_timestamp_seconds{synthetic="false"} > 2 * 86400
        labels:
          severity: warning
        annotations:
          summary: "pairqual has tested nothing for two days"

      - alert: PairqualAbsent
        expr: absent(pairqual_verdict{synthetic="false"})
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "no pairqual results from real devices are being collected"

  - name: pairqual-watch
    rules:
      # Name the scrape job of your watchers "pairqual", or change it here.
      - alert: PairqualWatcherDown
        expr: up{job="pairqual"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "the watcher at {{ $labels.instance }} does not answer"

      - alert: PairqualWatcherStuck
        expr: pairqual_watch_alive{synthetic="false"} == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "the watcher at {{ $labels.instance }} makes no progress"

      - alert: PairqualWatcherNotReady
        expr: pairqual_watch_ready{synthetic="false"} == 0 and pairqual_watch_alive == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "the watcher at {{ $labels.instance }} has no fresh pass; /readyz says why"

      - alert: PairqualDeviceUntested
        expr: pairqual_device_result_age_seconds{synthetic="false"} > 6 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "RDMA device {{ $labels.device }} has no result from the last six hours"
