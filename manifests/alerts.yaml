# Prometheus alerting rules for kedge. Load this file with rule_files, or put
# its groups under spec in a PrometheusRule. docs/operations.md explains each alert.
groups:
  - name: kedge
    rules:
      - alert: KedgeAbsent
        expr: absent(kedge_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No kedge agent is being scraped.
      - alert: KedgeNoLeader
        expr: max by (environment) (kedge_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No agent guards {{ $labels.environment }}.
      - alert: KedgeGitUnreachable
        expr: kedge_git_last_fetch_age_seconds > 600 and increase(kedge_git_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: kedge has had no good fetch for {{ $value | humanizeDuration }}; new commits are not deployed.
      - alert: KedgeEnvironmentStuck
        expr: kedge_environment_problem{problem!="fetch"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.environment }} has a {{ $labels.problem }} problem; see kedge status.'
      - alert: KedgeReleaseFailed
        # A retry passes through other states, so the failure need not be unbroken.
        expr: >-
          max by (environment, release) (max_over_time(kedge_release_state{state="failed"}[10m]))
          unless on (environment, release) kedge_release_state{state="deployed"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.environment }}/{{ $labels.release }} has failed; see kedge status.'
      - alert: KedgeReleaseNotReady
        expr: kedge_release_healthy == 0 and on (environment, release) kedge_release_state{state="deployed"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.environment }}/{{ $labels.release }} was deployed and is no longer ready.'
      - alert: KedgeDriftConflict
        expr: kedge_drift_conflicts > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Another system holds fields of {{ $labels.environment }}; see kedge drift.
      - alert: KedgeDriftOpen
        expr: kedge_drift_open - kedge_drift_conflicts > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.environment }} has drift that kedge does not undo; see kedge drift.'
      - alert: KedgeFrequentRepairs
        expr: increase(kedge_drift_repairs_total[1h]) > 30
        labels: {severity: info}
        annotations:
          summary: Something keeps changing {{ $labels.environment }} outside Git.
      - alert: KedgeSuspendedForLong
        expr: kedge_suspensions > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.environment }} has had a suspension for a day.'
      - alert: KedgeNotificationsLost
        expr: increase(kedge_notifications_dropped_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: kedge has given up on messages to a {{ $labels.receiver }} receiver.
