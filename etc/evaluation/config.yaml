# The evaluation estate: what runs when no config is found. Its paths start from ~/.dataworkers/evaluation, where the
# conductor builds the warehouse from warehouse/*.sql at each start.
state_dir: state
connections:
  warehouse: {type: sqlite, path: warehouse.db}
dbt: {project_dir: analytics, manifest: ../manifest.json}
people:
  # The token is the word "evaluation". It guards sample data only.
  owner: {email: owner@example.com, token_sha256: "efe77b201dc216c0edf435a227df2b2898d3f6ea1ff16e5d4d0d4ec0cf593271"}
domains:
  payments: {level: L2, owner: owner, assets: ["*"], approval_expires: 1h}
sources:
  raw.payments_cdc: {connector: pay-postgres, topic: pay.public.payments, owner: owner}
monitors:
  - table: fct_payments
    time_column: created_at
    key: [payment_id]
    metrics: {net_total: sum(net_amount)}
  - table: fct_merchant_volume
    time_column: volume_date
    key: [volume_date, merchant_id]
    metrics: {volume: sum(volume)}
