select
    id as station_id,
    name as station_name,
    region
from {{ source('charging', 'stations') }}
