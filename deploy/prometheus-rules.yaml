# Alerts for `firn run`. See docs/monitoring.md.
# Loaders of one job count as one table. If a job has several, tell them apart with a tag:
#   monitoring.metrics.prometheus.tags { table = events }
groups:
  - name: firn-schemas
    rules:
      # A column is new if no loader reported it before the last hour, although some reported then.
      - alert: FirnNewRecoveryColumn
        expr: |
          max by (job, table, column) (firn_table_recovery_column_info)
            unless max by (job, table, column) (max_over_time(firn_table_recovery_column_info[1d] offset 1h))
            and on (job, table) max_over_time(firn_table_recovery_columns[1d] offset 1h)
          or
          max by (job, table, column) (firn_table_recovery_column_info)
            unless on (job, table) max_over_time(firn_table_recovery_columns[1d] offset 1h)
            and on (job, table) increase(firn_recovery_columns_added_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: A schema version broke its family, and goes to {{ $labels.column }}.
          description: Run `firn lint` on the schemas, supersede the version, then run `firn repair`.
          runbook: docs/runbook.md#a-schema-broke

      - alert: FirnNearColumnLimit
        expr: max by (job, table) (firn_table_leaf_columns / firn_table_leaf_columns_limit) >= 0.8
        labels:
          severity: warning
        annotations:
          summary: The table has {{ $value | humanizePercentage }} of the leaf columns that it may have.
          description: Past the limit, events that need a new column fail. Run `firn status`.
          runbook: docs/runbook.md#a-schema-broke

      - alert: FirnKeysDropped
        expr: sum by (job, table, schema) (rate(firn_schema_dropped_keys_total[15m])) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Data of {{ $labels.schema }} has keys that no column takes.
          description: The log names a key. Declare it in the schema, or set `undeclaredKeys = keep`.
          runbook: docs/runbook.md#a-schema-broke

  - name: firn-events
    rules:
      - alert: FirnMostEventsFail
        expr: |
          sum by (job, table) (rate(firn_events_failed_total[10m]))
            > sum by (job, table) (rate(firn_events_loaded_total[10m]))
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: More events fail than load.
          description: Run `firn failed` to see why, and `firn failed --retry` once that is mended.
          runbook: docs/runbook.md#events-are-failing

      # Each schema is compared with itself, so that a rare one cannot fail unnoticed.
      - alert: FirnEventsFailing
        expr: |
          sum by (job, table, schema, cause) (rate(firn_schema_failures_total[15m])) > 0
          unless
          sum by (job, table, schema, cause) (rate(firn_schema_failures_total[15m]))
            <= on (job, table, schema) group_left
          0.01 * sum by (job, table, schema) (
            rate(firn_schema_events_total[15m]) > 0 or rate(firn_schema_entities_total[15m])
          )
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: Over 1% of the events of the schema {{ $labels.schema }} fail ({{ $labels.cause }}).
          description: Run `firn failed` to see why, and `firn failed --retry` once that is mended.
          runbook: docs/runbook.md#events-are-failing

      - alert: FirnValuesNulled
        expr: sum by (job, table) (rate(firn_values_nulled_total[15m])) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Values of plain fields do not fit their columns, and become null.
          description: The log names the fields.
          runbook: docs/runbook.md#events-are-failing

  - name: firn-loaders
    rules:
      - alert: FirnDown
        expr: |
          max by (job, table) (max_over_time(firn_healthy[1d]))
            unless max by (job, table) (firn_healthy)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No loader of the table answers.
          description: The last lines of its log say why it ended. `firn check` tests its settings.
          runbook: docs/runbook.md#the-loader-lags

      - alert: FirnUnhealthy
        expr: firn_healthy == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The loader {{ $labels.instance }} is not loading.
          description: "`firn health`, run beside the loader, gives the reason."
          runbook: docs/runbook.md#the-loader-lags

      # The latency is that of the latest window, so it says nothing while there are no commits.
      - alert: FirnLagging
        expr: |
          max by (job, table) (
            firn_lag_seconds or (firn_latency_seconds and rate(firn_commits_total[15m]) > 0)
          ) > 15 * 60
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The table is {{ $value | humanizeDuration }} behind the stream.
          description: Add threads or instances. `firn status` shows the lag.
          runbook: docs/runbook.md#the-loader-lags

      - alert: FirnSlowCommits
        expr: |
          histogram_quantile(0.9, sum by (job, table, le) (rate(firn_commit_duration_seconds_bucket[30m])))
            > 30
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: One commit in ten takes over 30 seconds.
          description: Look in the log for retries and conflicts.
          runbook: docs/runbook.md#the-loader-lags

      - alert: FirnMixedVersions
        expr: count by (job, table) (max by (job, table, version) (firn_build_info)) > 1
        for: 1h
        labels:
          severity: info
        annotations:
          summary: Loaders of {{ $value }} versions write to the table.
          description: An upgrade has not reached every instance.
          runbook: docs/runbook.md#upgrading
