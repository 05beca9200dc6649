select
    charge_id,
    affiliate,
    amount,
    discount,
    amount - discount as net_revenue,
    created_at
from {{ ref('stg_billing__charges') }}
