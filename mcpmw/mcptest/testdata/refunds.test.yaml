version: "1"
tests:
  - name: refunds stop at the daily cap
    policy:
      version: "1"
      default: deny
      tools:
        create_refund:
          approval_if:
            - conditions: [{path: args.amount, op: gt, value: 200}]
          limits:
            - {counter: refunds, window: day, max: 1000, increment_from: args.amount}
    steps:
      - {tool: create_refund, arguments: {amount: 500}, expect: approval_required}
      - {tool: create_refund, arguments: {amount: 500}, approve: true, expect: allow}
      - {tool: create_refund, arguments: {amount: 100}, repeat: 5, expect: allow}
      - {tool: create_refund, arguments: {amount: 1}, expect: rate_limited, retry_after: 24h}
      - {tool: create_refund, arguments: {amount: 1}, after: 24h, expect: allow}
