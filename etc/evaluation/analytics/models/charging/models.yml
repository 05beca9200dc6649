version: 2

models:
  - name: stg_charging__sessions
    description: Charging sessions as they landed.
    columns:
      - name: session_id
        data_tests: [unique, not_null]

  - name: dim_stations
    description: One row per station.
    columns:
      - name: station_id
        data_tests: [unique, not_null]

  - name: dim_evse
    description: One row per charge point, with the station that it stands at.
    columns:
      - name: evse_id
        data_tests: [unique, not_null]

  - name: fct_charging_sessions
    description: One row per charging session, with its station.
    columns:
      - name: station_id
        data_tests: [not_null]

  - name: fct_station_demand
    description: The energy that each station gave each day, which the demand forecast learns from.
