# Run with: promtool test rules deploy/prometheus-rules.test.yaml
# Each case lists every alert that fires, so it also shows that the others stay quiet.
rule_files: [prometheus-rules.yaml]

tests:
  - name: a recovery column alerts for an hour, and not again after a restart
    interval: 1m
    input_series:
      - {series: 'firn_table_recovery_columns{job="f", instance="a"}', values: 1x120 2x10 stale}
      - {series: 'firn_table_recovery_column_info{job="f", instance="a", column="old"}', values: 1x131 stale}
      - {series: 'firn_table_recovery_column_info{job="f", instance="a", column="new"}', values: _x120 1x10 stale}
      - {series: 'firn_table_recovery_columns{job="f", instance="b"}', values: _x140 2x100}
      - {series: 'firn_table_recovery_column_info{job="f", instance="b", column="old"}', values: _x140 1x100}
      - {series: 'firn_table_recovery_column_info{job="f", instance="b", column="new"}', values: _x140 1x100}
    promql_expr_test:
      - {eval_time: 10m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})'}
      - {eval_time: 110m, expr: *firing}
      - {eval_time: 190m, expr: *firing}
    alert_rule_test:
      - eval_time: 150m
        alertname: FirnNewRecoveryColumn
        exp_alerts:
          - exp_labels: {job: f, column: new, severity: warning}
            exp_annotations:
              summary: A schema version broke its family, and goes to new.
              description: Run `firn lint` on the schemas, supersede the version, then run `firn repair`.
              runbook: docs/runbook.md#a-schema-broke

  - name: a recovery column in a table's first hour
    interval: 1m
    input_series:
      - {series: 'firn_table_recovery_columns{job="f"}', values: 0x5 1x10}
      - {series: 'firn_recovery_columns_added_total{job="f"}', values: 0x5 1x10}
      - {series: 'firn_table_recovery_column_info{job="f", column="new"}', values: _x6 1x10}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="FirnNewRecoveryColumn"}', value: 1}]}

  - name: the column limit
    interval: 1m
    input_series:
      - {series: 'firn_table_leaf_columns{job="f"}', values: 7999 8000}
      - {series: 'firn_table_leaf_columns_limit{job="f"}', values: 10000x1}
    promql_expr_test:
      - {eval_time: 0m, expr: *firing}
      - {eval_time: 1m, expr: *firing, exp_samples: [{labels: '{alertname="FirnNearColumnLimit"}', value: 1}]}

  - name: values are lost for long, but not just once
    interval: 1m
    input_series:
      - {series: 'firn_schema_dropped_keys_total{job="f", schema="always"}', values: 0+1x40}
      - {series: 'firn_schema_dropped_keys_total{job="f", schema="once"}', values: 1 2x40}
      - {series: 'firn_values_nulled_total{job="f", table="always"}', values: 0+1x40}
      - {series: 'firn_values_nulled_total{job="f", table="once"}', values: 0 1x40}
    promql_expr_test:
      - eval_time: 40m
        expr: &firing_for 'count without (job, alertstate, severity) (ALERTS{alertstate="firing"})'
        exp_samples:
          - {labels: '{alertname="FirnKeysDropped", schema="always"}', value: 1}
          - {labels: '{alertname="FirnValuesNulled", table="always"}', value: 1}

  - name: most events fail, counted over all causes
    interval: 1m
    input_series:
      - {series: 'firn_events_loaded_total{job="f", table="most"}', values: 0+10x20}
      - {series: 'firn_events_failed_total{job="f", table="most", cause="bad_data"}', values: 0+6x20}
      - {series: 'firn_events_failed_total{job="f", table="most", cause="refused"}', values: 0+6x20}
      - {series: 'firn_events_loaded_total{job="f", table="some"}', values: 0+10x20}
      - {series: 'firn_events_failed_total{job="f", table="some", cause="bad_data"}', values: 0+9x20}
      - {series: 'firn_events_loaded_total{job="f", table="idle"}', values: 0x20}
      - {series: 'firn_events_failed_total{job="f", table="idle", cause="bad_data"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing_for, exp_samples: [{labels: '{alertname="FirnMostEventsFail", table="most"}', value: 1}]}

  - name: a schema fails, whether or not any of its events load
    interval: 1m
    input_series:
      - {series: 'firn_schema_failures_total{job="f", schema="absent", cause="schema_missing"}', values: 1+1x30}
      - {series: 'firn_schema_failures_total{job="f", schema="often", cause="bad_data"}', values: 1+2x30}
      - {series: 'firn_schema_events_total{job="f", schema="often"}', values: 1+100x30}
      - {series: 'firn_schema_failures_total{job="f", schema="seldom", cause="bad_data"}', values: 1+2x30}
      - {series: 'firn_schema_entities_total{job="f", schema="seldom"}', values: 1+1000x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *firing_for
        exp_samples:
          - {labels: '{alertname="FirnEventsFailing", schema="absent", cause="schema_missing"}', value: 1}
          - {labels: '{alertname="FirnEventsFailing", schema="often", cause="bad_data"}', value: 1}

  - name: a loader is gone or unhealthy, but not just replaced
    interval: 1m
    input_series:
      - {series: 'firn_healthy{job="f", table="gone", instance="a"}', values: 1x5 stale}
      - {series: 'firn_healthy{job="f", table="replaced", instance="b"}', values: 1x5 stale}
      - {series: 'firn_healthy{job="f", table="replaced", instance="c"}', values: _x8 0 1x20}
      - {series: 'firn_healthy{job="f", table="ill", instance="d"}', values: 1x5 0x20}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing_for
        exp_samples:
          - {labels: '{alertname="FirnDown", table="gone"}', value: 1}
          - {labels: '{alertname="FirnUnhealthy", table="ill", instance="d"}', value: 1}

  - name: a loader lags, but not if it has caught up and is idle
    interval: 1m
    input_series:
      - {series: 'firn_latency_seconds{job="f", table="kafka"}', values: 1000x30}
      - {series: 'firn_commits_total{job="f", table="kafka"}', values: 0+1x30}
      - {series: 'firn_lag_seconds{job="f", table="kinesis", partition="0"}', values: 1000x30}
      - {series: 'firn_latency_seconds{job="f", table="idle"}', values: 1000x30}
      - {series: 'firn_commits_total{job="f", table="idle"}', values: 0 1x30}
      - {series: 'firn_latency_seconds{job="f", table="quick"}', values: 70x30}
      - {series: 'firn_commits_total{job="f", table="quick"}', values: 0+1x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *firing_for
        exp_samples:
          - {labels: '{alertname="FirnLagging", table="kafka"}', value: 1}
          - {labels: '{alertname="FirnLagging", table="kinesis"}', value: 1}

  - name: commits are slow
    interval: 1m
    input_series:
      - {series: 'firn_commit_duration_seconds_bucket{job="f", table="slow", le="30"}', values: 0+8x40}
      - {series: 'firn_commit_duration_seconds_bucket{job="f", table="slow", le="60"}', values: 0+10x40}
      - {series: 'firn_commit_duration_seconds_bucket{job="f", table="slow", le="+Inf"}', values: 0+10x40}
      - {series: 'firn_commit_duration_seconds_bucket{job="f", table="quick", le="30"}', values: 0+10x40}
      - {series: 'firn_commit_duration_seconds_bucket{job="f", table="quick", le="+Inf"}', values: 0+10x40}
    promql_expr_test:
      - {eval_time: 40m, expr: *firing_for, exp_samples: [{labels: '{alertname="FirnSlowCommits", table="slow"}', value: 1}]}

  - name: an upgrade is stuck
    interval: 1m
    input_series:
      - {series: 'firn_build_info{job="f", instance="a", version="1"}', values: 1x70}
      - {series: 'firn_build_info{job="f", instance="b", version="2"}', values: 1x70}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing}
      - {eval_time: 70m, expr: *firing, exp_samples: [{labels: '{alertname="FirnMixedVersions"}', value: 1}]}
