-- The raw tables as Debezium has filled them: 28 whole days of payments, and today's so far.
--
-- Needs temp.clock(now integer): one row, in epoch seconds. All times are UTC. A payment depends only on the hour it
-- falls in, so a later run agrees about the past. Chance is played by squaring modulo the prime 2147483647.

begin;

create table merchants (
    id integer primary key,
    name text,
    category text,
    region text,
    created_at timestamp
);

create table payments_cdc (
    id integer,
    merchant_id integer,
    region text,
    status text,
    amount integer, -- cents
    fee integer, -- cents
    created_at timestamp,
    __op text,
    __offset integer,
    loaded_at timestamp
);

with recursive ids(id) as (select 1 union all select id + 1 from ids where id < 40)
insert into merchants
select
    id,
    'Merchant ' || id,
    case id % 4 when 0 then 'travel' when 1 then 'retail' when 2 then 'food' else 'software' end,
    case id % 5 when 0 then 'apac' when 2 then 'eu' when 4 then 'eu' else 'us' end,
    datetime('2021-01-04 09:00:00', '+' || (id * 17) || ' days')
from ids;

with recursive
hours(hour) as (
    select (now / 86400 - 28) * 24 from temp.clock
    union all
    select hour + 1 from hours, temp.clock where hour < now / 3600
),

-- Quiet at 02:00, busiest at 14:00, a fifth lower at weekends, give or take 3%.
traffic(hour, payments) as (
    select
        hour,
        cast(
            (140 - 8 * abs((hour + 22) % 24 - 12))
            * case when strftime('%w', hour * 3600, 'unixepoch') in ('0', '6') then 0.8 else 1 end
            * (0.97 + hour * hour % 2147483647 * hour % 2147483647 % 61 / 1000.0)
            as integer
        )
    from hours
),

slots(slot) as (select 0 union all select slot + 1 from slots where slot < 199),

seeds(id, created, seed) as materialized (
    select hour * 200 + slot, hour * 3600 + slot * 3600 / payments, (hour * 200 + slot) * 48271 % 2147483647
    from traffic
    join slots on slot < payments
),

rolls(id, created, roll) as materialized (
    select id, created, seed * seed % 2147483647 * seed % 2147483647 from seeds
),

-- Three draws from 0 to 999. Squared, they give a few large merchants and many small amounts.
draws(id, created, who, size, fate) as (
    select id, created, roll % 1000, roll / 1000 % 1000, roll * roll % 2147483647 % 1000 from rolls
),

payments(id, merchant_id, amount, created, fate) as materialized (
    select id, 1 + who * who / 25000, 1500 + size * size / 160, created, fate from draws
),

-- 3% are declined, and 2% are refunded within two days.
events(id, merchant_id, status, amount, created, op, loaded) as (
    select id, merchant_id, case when fate < 30 then 'declined' else 'captured' end, amount, created, 'c', created + 2
    from payments
    union all
    select id, merchant_id, 'refunded', amount, created, 'u', created + 3600 + amount * 7919 % 169200
    from payments
    where fate >= 980
)

insert into payments_cdc
select
    events.id,
    merchant_id,
    region,
    status,
    amount,
    case status when 'declined' then 0 else amount * 29 / 1000 end,
    datetime(created, 'unixepoch'),
    op,
    row_number() over (order by loaded, events.id),
    datetime(loaded, 'unixepoch')
from events
join merchants on merchants.id = merchant_id
-- The last four minutes are left for 2-reread.sql.
where loaded <= (select now - 240 from temp.clock);

commit;
