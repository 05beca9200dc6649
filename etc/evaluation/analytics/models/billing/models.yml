version: 2

models:
  - name: stg_billing__charges
    description: Charges, with a discount of zero where there was none. Money is in cents.
    columns:
      - name: charge_id
        data_tests: [unique, not_null]
      - name: discount
        data_tests: [not_null]

  - name: fct_charges
    description: One row per charge, with its revenue after discounts.

  - name: fct_affiliate_payouts
    description: What each affiliate has earned each day.
    columns:
      - name: affiliate
        data_tests: [not_null]
