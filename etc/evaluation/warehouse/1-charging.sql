-- The raw tables of a network of car chargers. A Pulsar sink has landed 28 whole days of sessions, and today's so far.
--
-- Needs temp.clock(now integer), and plays chance, as 1-payments.sql does.

begin;

create table stations (
    id integer primary key,
    name text,
    region text
);

-- An EVSE is one charge point of a station.
create table evses (
    id text primary key,
    station_id integer,
    max_kw integer
);

create table charging_sessions (
    session_id integer,
    station_id integer,
    region text,
    energy_wh integer,
    started_at timestamp,
    __publish_time timestamp
);

with recursive ids(id) as (select 1 union all select id + 1 from ids where id < 50)
insert into stations
select id, 'Station ' || id, case when id <= 19 then 'north' when id <= 36 then 'south' else 'west' end
from ids;

with points(point, max_kw) as (values (1, 22), (2, 50), (3, 150))
insert into evses
select printf('EV-%03d-%d', id, point), id, max_kw
from stations, points;

with recursive
days(day) as (
    select now / 86400 - 28 from temp.clock
    union all
    select day + 1 from days, temp.clock where day < now / 86400
),

-- A tenth busier at weekends, give or take 3%.
traffic(day, sessions) as (
    select
        day,
        cast(
            400
            * case when strftime('%w', day * 86400, 'unixepoch') in ('0', '6') then 1.1 else 1 end
            * (0.97 + day * day * day % 2147483647 % 61 / 1000.0)
            as integer
        )
    from days
),

slots(slot) as (select 0 union all select slot + 1 from slots where slot < 499),

seeds(id, started, seed) as materialized (
    select day * 500 + slot, day * 86400 + slot * 86400 / sessions, (day * 500 + slot) * 48271 % 2147483647
    from traffic
    join slots on slot < sessions
)

insert into charging_sessions
select
    seeds.id,
    stations.id,
    region,
    4000 + seed * seed % 2147483647 * seed % 2147483647 % 40000,
    datetime(started, 'unixepoch'),
    datetime(started + 2, 'unixepoch')
from seeds
-- The stations take turns, so each region keeps its share of the sessions.
join stations on stations.id = 1 + seeds.id * 21 % 50
where started + 2 <= (select now from temp.clock)
order by seeds.id;

commit;
