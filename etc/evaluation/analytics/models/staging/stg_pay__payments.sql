{{ config(materialized='incremental') }}

-- A payment first arrives as a create or, if it is older than the connector, as a snapshot read.
select
    id as payment_id,
    merchant_id,
    region,
    status,
    amount,
    fee,
    created_at,
    loaded_at
from {{ source('raw', 'payments_cdc') }}
where __op in ('c', 'r')
{% if is_incremental() %}
    and loaded_at > (select max(loaded_at) from {{ this }})
{% endif %}
