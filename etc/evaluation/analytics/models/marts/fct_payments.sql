select
    payments.payment_id,
    payments.merchant_id,
    merchants.category as merchant_category,
    payments.region,
    payments.status,
    payments.amount,
    payments.fee,
    payments.amount - payments.fee as net_amount,
    payments.created_at
from {{ ref('stg_pay__payments') }} as payments
left join {{ ref('dim_merchants') }} as merchants
    on payments.merchant_id = merchants.merchant_id
where payments.status <> 'declined'
