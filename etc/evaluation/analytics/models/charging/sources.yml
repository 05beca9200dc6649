version: 2

sources:
  - name: charging
    description: The network of car chargers.
    schema: "{{ 'main' if target.type == 'sqlite' else 'charging' }}"
    tables:
      - name: charging_sessions
        description: One row per session, which a Pulsar sink lands from each region's producer.
        config:
          loaded_at_field: __publish_time
      - name: stations
        description: One row per station.
      - name: evses
        description: One row per charge point.
