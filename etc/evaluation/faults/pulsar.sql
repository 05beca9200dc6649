-- The northern producer drops the optional station_id and adds evse_id. FULL compatibility allows both, so the schema
-- registry takes the new version and the sink's table gains a column.
--
-- A demo cannot wait for days to close, so the sessions since the day before yesterday are rewritten as that release
-- would have sent them. Needs temp.clock(now integer).

begin;

alter table charging_sessions add column evse_id text;

update charging_sessions
set
    evse_id = printf('EV-%03d-%d', station_id, 1 + session_id % 3),
    station_id = null
where region = 'north' and started_at >= (select date(now, 'unixepoch', '-2 days') from temp.clock);

commit;
