select
    date(created_at) as volume_date,
    merchant_id,
    count(*) as payment_count,
    sum(amount) as volume
from {{ ref('fct_payments') }}
group by date(created_at), merchant_id
