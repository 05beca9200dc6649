version: 2

sources:
  - name: billing
    description: Tables that dlt loads from the billing API.
    schema: "{{ 'main' if target.type == 'sqlite' else 'billing' }}"
    tables:
      - name: charges
        description: One row per charge. Money is in cents.
