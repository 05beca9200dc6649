select
    id as evse_id,
    station_id,
    max_kw
from {{ source('charging', 'evses') }}
