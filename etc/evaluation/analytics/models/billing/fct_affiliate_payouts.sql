select
    date(created_at) as revenue_date,
    affiliate,
    sum(net_revenue) as net_revenue,
    round(sum(net_revenue) * {{ var('commission_percent') }} / 100.0) as payout
from {{ ref('fct_charges') }}
group by date(created_at), affiliate
