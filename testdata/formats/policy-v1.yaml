# policy-v1.json, spelled in YAML.
version: 1
description: "Every field of version 1. This file is frozen: later releases must load it as it is."
default: deny
list: callable
hide: [delete_account, admin_*]
history:
  private: { window: hour }
  tested: { window: 15m, scope: session, on: success }
tools:
  get_status: &anything {}
  read_inbox:
    records: [private]
  run_tests:
    records: [tested]
    rate_limit: { max: 10, window: 60, scope: grant, on_deny: Too many runs. }
  deploy:
    description: Only after the tests, and only if a person agrees.
    action: require_approval
    reason: >-
      A deployment
      needs approval.
    pin: sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
    validate_args: true
    require:
      - conditions: [{ path: history.tested, op: gte, value: 1 }]
        on_deny: Run the tests first.
  create_refund:
    require:
      - conditions:
          - { path: args.currency, op: in, value: [usd, eur], ignore_case: true }
          - { path: args.tenant, op: eq, value_from: caller.claims.tenant }
          - { path: args.note, op: regex, value: '^[a-z <>]*$', optional: true }
    approval_if:
      - conditions: [{ path: args.amount, op: gt, value: 200.5 }]
    limits:
      - { counter: refunds, max: 1000, window: month, align: calendar, increment_from: args.amount, refund: on_error }
      - counter: refunds_by_org
        max: 50
        window: day
        scope: server
        when: [{ path: caller.scopes, op: contains, value: trial }]
        per: caller.claims.org
        increment: 0.5
        on_deny: The trial's refunds are used up.
  http_*:
    require:
      - conditions: [{ path: args.url, op: host_in, value: ["*.example.com"] }]
    deny_if:
      - conditions: [{ path: history.private, op: gt, value: 0 }]
  batch:
    forwards:
      tool: args.calls[*].tool
      arguments: args.calls[*].arguments
categories:
  read: *anything
  destructive: { action: hide }
restrictions:
  - tools: ["*_file"]
    categories: [write]
    deny_if:
      - conditions: [{ path: args.path, op: path_within, value: /srv, not: true }]
all_tools:
  throttle: { per_second: 2.5, burst: 20 }
