name: analytics
version: "1.0.0"
profile: analytics

flags:
  send_anonymous_usage_stats: false

vars:
  # Average daily volume, in cents, from which a merchant pays a lower fee.
  silver_from: 150000
  gold_from: 300000
  # An affiliate's share of the net revenue that they bring.
  commission_percent: 15

models:
  analytics:
    marts:
      +materialized: table
    charging:
      +materialized: table
    billing:
      +materialized: table
