groups:
  - name: foretide
    rules:
      # A counter, so that an anomaly between two scrapes is not missed.
      - alert: ForetideAnomaly
        expr: increase(foretide_series_anomalies_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.series }} in {{ $labels.stream }} is far from its forecast"
      # Only the tracked series have metrics of their own.
      - alert: ForetideAnomalyElsewhere
        expr: |
          increase(foretide_stream_anomalies_total[5m]) > 0
          unless on (instance, stream) increase(foretide_series_anomalies_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A series in {{ $labels.stream }} is far from its forecast; see the stream's /anomalies"
      - alert: ForetideStreamFailed
        expr: foretide_stream_failed == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.stream }} cannot forecast; its status has the error"
