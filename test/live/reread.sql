-- A Debezium incremental snapshot: the oldest 400,000 payments arrive again with op 'r', in their newest state, between
-- three minutes and one minute ago.
--
-- Needs a temporary table clock(now bigint): one row, in epoch seconds, no earlier than it was for payments.sql.

insert into raw.payments_cdc
select distinct on (id)
    id,
    merchant_id,
    region,
    status,
    amount,
    fee,
    created_at,
    'r',
    (select max(__offset) from raw.payments_cdc) + id,
    to_timestamp((select now from pg_temp.clock) - 180 + 120 * id / 400000)
from raw.payments_cdc
where id <= 400000
order by id, __offset desc;

analyze raw.payments_cdc;
