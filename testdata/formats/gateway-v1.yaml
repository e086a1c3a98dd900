version: 1
upstreams:
  billing:
    description: Rechnungen, Zürich
    url: http://127.0.0.1:3000/mcp
    policy: policies/billing.yaml
    headers:
      Authorization: Bearer ${BILLING_TOKEN}
      X-Tenant: acme
    oidc_audience: https://mcp.example.com/billing/mcp
    oidc_scopes: [billing]
  wiki:
    url: https://wiki.example.com/rpc?space=1
    path: /docs
    policy: wiki.json
    tools: wiki-tools.json
    trust_annotations: true
