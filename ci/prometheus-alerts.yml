# Alerts on what `pairqual report --format prometheus` writes. Copy this file, name it under
# rule_files, and set the age in PairqualStale to match how often your runs start.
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
