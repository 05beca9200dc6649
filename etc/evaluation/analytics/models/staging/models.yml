version: 2

models:
  - name: stg_pay__payments
    description: Payments as they first arrived. Money is in cents.
    columns:
      - name: payment_id
        data_tests: [not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments:
                values: [captured, declined, refunded]
