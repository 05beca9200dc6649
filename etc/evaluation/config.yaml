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
  charging: {level: L2, owner: owner, assets: ["*charging*", "*station*", "*evse*"], approval_expires: 1h}
  billing: {level: L2, owner: owner, assets: ["*charges*", "*affiliate*"], approval_expires: 1h}
sources:
  raw.payments_cdc: {connector: pay-postgres, topic: pay.public.payments, owner: owner}
  charging.charging_sessions: {connector: charging-sink, topic: "persistent://ev/charging/sessions", owner: owner}
  billing.charges: {connector: billing-pipeline, owner: owner}
monitors:
  - table: fct_payments
    time_column: created_at
    key: [payment_id]
    metrics: {net_total: sum(net_amount)}
  - table: fct_merchant_volume
    time_column: volume_date
    key: [volume_date, merchant_id]
    metrics: {volume: sum(volume)}
  - table: fct_charging_sessions
    time_column: started_at
    key: [session_id]
    metrics: {energy_wh: sum(energy_wh)}
  - table: fct_charges
    time_column: created_at
    key: [charge_id]
    metrics: {net_revenue: sum(net_revenue), discounts: sum(discount)}
