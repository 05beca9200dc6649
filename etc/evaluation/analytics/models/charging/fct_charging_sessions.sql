select
    sessions.session_id,
    sessions.station_id,
    stations.station_name,
    sessions.region,
    sessions.energy_wh,
    sessions.started_at
from {{ ref('stg_charging__sessions') }} as sessions
inner join {{ ref('dim_stations') }} as stations
    on sessions.station_id = stations.station_id
