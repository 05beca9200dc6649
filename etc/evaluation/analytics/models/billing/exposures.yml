version: 2

exposures:
  - name: affiliate_earnings
    label: Affiliate earnings
    type: dashboard
    url: https://bi.example.com/dashboards/affiliate-earnings
    owner: {name: partnerships, email: partnerships@example.com}
    depends_on:
      - ref('fct_affiliate_payouts')
