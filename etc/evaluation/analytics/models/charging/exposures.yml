version: 2

exposures:
  - name: network_utilisation
    label: Network utilisation
    type: dashboard
    url: https://bi.example.com/dashboards/network-utilisation
    owner: {name: operations, email: operations@example.com}
    depends_on:
      - ref('fct_station_demand')
