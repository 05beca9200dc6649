version: 2

models:
  - name: dim_merchants
    description: One row per merchant.
    columns:
      - name: merchant_id
        data_tests: [unique, not_null]

  - name: fct_payments
    description: Payments that went through, including those refunded later. Money is in cents.
    columns:
      - name: merchant_id
        data_tests:
          - relationships:
              arguments:
                to: ref('dim_merchants')
                field: merchant_id

  - name: fct_merchant_volume
    description: What each merchant took each day.
    columns:
      - name: volume
        description: In cents, before fees and refunds.
        data_tests: [not_null]

  - name: merchant_fee_tiers
    description: The fee rate that each merchant's average daily volume earns.
    columns:
      - name: merchant_id
        data_tests: [unique]
      - name: tier
        data_tests:
          - accepted_values:
              arguments:
                values: [standard, silver, gold]
