{{ config(materialized='view') }}

select
    id as charge_id,
    affiliate,
    amount,
    coalesce(discount__amount, 0) as discount,
    created_at
from {{ source('billing', 'charges') }}
