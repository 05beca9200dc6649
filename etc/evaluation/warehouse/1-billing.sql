-- The charges that dlt has loaded from a billing API: 28 whole days, and today's so far. dlt has flattened each one's
-- `discount` object into columns.
--
-- Needs temp.clock(now integer), and plays chance, as 1-payments.sql does.

begin;

create table charges (
    id integer,
    affiliate text,
    amount integer, -- cents
    discount__code text,
    discount__amount integer, -- cents
    created_at timestamp,
    _dlt_load_id text,
    _dlt_id text
);

with recursive
days(day) as (
    select now / 86400 - 28 from temp.clock
    union all
    select day + 1 from days, temp.clock where day < now / 86400
),

-- A tenth lower at weekends, give or take 3%.
traffic(day, charges) as (
    select
        day,
        cast(
            300
            * case when strftime('%w', day * 86400, 'unixepoch') in ('0', '6') then 0.9 else 1 end
            * (0.97 + day * day * day % 2147483647 % 61 / 1000.0)
            as integer
        )
    from days
),

slots(slot) as (select 0 union all select slot + 1 from slots where slot < 499),

seeds(id, created, seed) as materialized (
    select day * 500 + slot, day * 86400 + slot * 86400 / charges, (day * 500 + slot) * 16807 % 2147483647
    from traffic
    join slots on slot < charges
),

rolls(id, created, roll) as materialized (
    select id, created, seed * seed % 2147483647 * seed % 2147483647 from seeds
),

-- Three in five have a discount. The pipeline runs every five minutes.
sales(id, affiliate, amount, percent_off, created, loaded) as (
    select
        id,
        1 + roll % 12,
        2000 + roll / 12 % 100 * 100,
        case when id % 5 < 3 then 20 + roll / 1200 % 3 * 10 end,
        created,
        (created / 300 + 1) * 300
    from rolls
)

insert into charges
select
    id,
    printf('affiliate-%02d', affiliate),
    amount,
    'SAVE' || percent_off,
    amount * percent_off / 100,
    datetime(created, 'unixepoch'),
    loaded || '.0',
    printf('%014x', id * 2654435761)
from sales
where loaded <= (select now from temp.clock)
order by id;

commit;
