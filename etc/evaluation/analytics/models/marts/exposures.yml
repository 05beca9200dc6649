version: 2

exposures:
  - name: merchant_revenue
    label: Merchant revenue
    type: dashboard
    url: https://bi.example.com/dashboards/merchant-revenue
    owner: {name: finance, email: finance@example.com}
    depends_on:
      - ref('fct_merchant_volume')
      - ref('merchant_fee_tiers')

  - name: merchant_directory
    label: Merchant directory
    type: dashboard
    url: https://bi.example.com/dashboards/merchant-directory
    owner: {name: support, email: support@example.com}
    depends_on:
      - ref('dim_merchants')
