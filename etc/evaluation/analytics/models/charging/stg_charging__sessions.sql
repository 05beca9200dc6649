{{ config(materialized='view') }}

select
    session_id,
    station_id,
    region,
    energy_wh,
    started_at
from {{ source('charging', 'charging_sessions') }}
