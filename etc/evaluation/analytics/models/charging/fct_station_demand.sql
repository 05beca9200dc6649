select
    date(started_at) as demand_date,
    station_id,
    count(*) as session_count,
    sum(energy_wh) as energy_wh
from {{ ref('fct_charging_sessions') }}
group by date(started_at), station_id
