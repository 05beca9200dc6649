select
    id as merchant_id,
    name as merchant_name,
    category,
    region,
    date(created_at) as joined_date
from {{ source('raw', 'merchants') }}
