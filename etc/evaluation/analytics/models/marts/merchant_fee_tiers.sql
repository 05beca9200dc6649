with averages as (
    select
        merchant_id,
        round(avg(volume)) as daily_volume
    from {{ ref('fct_merchant_volume') }}
    group by merchant_id
),

tiers as (
    select
        merchant_id,
        daily_volume,
        case
            when daily_volume >= {{ var('gold_from') }} then 'gold'
            when daily_volume >= {{ var('silver_from') }} then 'silver'
            else 'standard'
        end as tier
    from averages
)

select
    merchant_id,
    daily_volume,
    tier,
    case tier when 'gold' then 0.021 when 'silver' then 0.025 else 0.029 end as fee_rate
from tiers
