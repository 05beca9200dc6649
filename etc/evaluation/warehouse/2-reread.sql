-- Someone starts a Debezium incremental snapshot. It reads the table in key order, and the oldest 40% of the payments
-- arrive again with op 'r', in their newest state, between three minutes and one minute ago.
--
-- Needs temp.clock(now integer): one row, in epoch seconds, no earlier than it was for 1-payments.sql.

with
-- Beside max(), SQLite takes the other columns from the row that holds the maximum.
newest as (
    select id, merchant_id, region, status, amount, fee, created_at, max(__offset)
    from payments_cdc
    group by id
),

snapshot as (
    select *, row_number() over (order by id) as position, count(*) over () * 2 / 5 as size
    from newest
)

insert into payments_cdc
select
    id,
    merchant_id,
    region,
    status,
    amount,
    fee,
    created_at,
    'r',
    (select max(__offset) from payments_cdc) + position,
    datetime((select now from temp.clock) - 180 + 120 * position / size, 'unixepoch')
from snapshot
where position <= size;
