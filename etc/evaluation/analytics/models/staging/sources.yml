version: 2

sources:
  - name: raw
    description: Tables that Debezium streams from the payments database.
    # A SQLite file has only the schema "main".
    schema: "{{ 'main' if target.type == 'sqlite' else 'raw' }}"
    tables:
      - name: payments_cdc
        description: One row per change event. __op is c (create), u (update) or r (snapshot read).
        config:
          loaded_at_field: loaded_at
      - name: merchants
        description: One row per merchant.
