/* The vocabulary that all dialects share: keywords, parts of dates, and the functions that lineage treats apart. */
#include <pthread.h>

#include "libdw/sql/names.h"

static const struct {
    unsigned traits;
    const char *words; /* each followed by a space */
} vocabulary[] = {
    /* Only the words that the grammar could mistake for a name. */
    { WORD_RESERVED, "and as case distinct else except from group having in intersect into is join not null on or "
                     "order select table then union using when where with " },
    { WORD_NEEDS_AS,
      "asc cross desc end fetch for full inner left limit natural offset outer qualify right tablesample "
      "window " },
    { WORD_OPENS_CLAUSE, "anti asof at before changes cluster connect distribute exclude indexed lateral "
                         "match_condition match_recognize minus pivot positional sample semi sort start "
                         "system_time system_version timestamp unpivot version " },
    { WORD_OPENS_TERM, "approximate array case cast columns connect_by_root convert exists false identifier "
                       "interval map not null prior range safe_cast struct true try_cast with " },
    { WORD_CONSTANT, "current_date current_time current_timestamp current_user localtime localtimestamp " },

    { WORD_DATE_PART | WORD_INTERVAL_UNIT,
      "millennium millennia century centuries decade decades year years quarter quarters month months week weeks "
      "day days hour hours minute minutes second seconds millisecond milliseconds microsecond microseconds "
      "nanosecond nanoseconds " },
    { WORD_DATE_PART,
      "mil mils c cent cents dec decs y yy yyy yyyy yr yrs isoyear yearofweek yearofweekiso q qq qtr qtrs mm mon "
      "mons w wk ww weekofyear woy wy isoweek iso_week weekiso week_iso weekofyeariso weekofyear_iso d dd "
      "dayofmonth dayofweek weekday dow dw isodow dayofweekiso dayofweek_iso weekday_iso dow_iso dw_iso dayofyear "
      "yearday doy dy h hh hr hrs m mi n min mins s ss sec secs ms msec msecs msecond mseconds millisec millisecs "
      "millisecon us usec usecs usecond useconds microsec microsecs ns nsec nanosec nsecond nanosecs nseconds epoch "
      "epoch_second epoch_seconds epoch_millisecond epoch_milliseconds epoch_microsecond epoch_microseconds "
      "epoch_nanosecond epoch_nanoseconds timezone timezone_hour timezone_minute tzh tzm nfc nfd nfkc nfkd " },

    /* For GROUP BY ALL. One that is missing here makes a grouping key too many, never one too few. */
    { WORD_AGGREGATE,
      "approx_count_distinct approx_distinct approx_percentile approx_quantile approx_quantiles approx_top_count "
      "approx_top_k approx_top_sum array_union_agg array_unique_agg avg bit_and bit_or bit_xor bitand_agg bitor_agg "
      "bitxor_agg bool_and bool_or booland_agg boolor_agg boolxor_agg corr count count_if countif covar_pop "
      "covar_samp every favg fsum geomean group_concat grouping grouping_id hash_agg histogram hll json_agg "
      "json_arrayagg json_group_array json_group_object json_object_agg json_objectagg jsonb_agg jsonb_object_agg "
      "kurtosis listagg logical_and logical_or mad map_agg mean median mode object_agg percentile percentile_approx "
      "percentile_cont percentile_disc product quantile quantile_cont quantile_disc regr_count regr_intercept "
      "regr_r2 regr_slope skew skewness st_union_agg std stddev stddev_pop stddev_samp string_agg sum try_avg "
      "try_sum var_pop var_samp variance variance_pop variance_samp " },
    { WORD_AGGREGATE | WORD_CARRIES_FIRST,
      "any_value arbitrary arg_max arg_min argmax argmin array_agg array_concat_agg arrayagg collect_list collect_set "
      "first first_value last last_value list max max_by min min_by " },

    { WORD_GENERATOR,
      "generate_series generate_subscripts json_array_elements json_array_elements_text json_each json_each_text "
      "json_object_keys json_populate_recordset json_to_recordset jsonb_array_elements jsonb_array_elements_text "
      "jsonb_each jsonb_each_text jsonb_object_keys jsonb_path_query jsonb_populate_recordset jsonb_to_recordset "
      "regexp_matches regexp_split_to_table stack string_to_table " },
    { WORD_GENERATOR | WORD_CARRIES_FIRST,
      "explode explode_outer inline inline_outer posexplode posexplode_outer unnest " },

    { WORD_CARRIES_FIRST, "array_distinct array_first array_last array_max array_min array_reverse array_slice "
                          "array_sort element_at filter flatten lag lead list_distinct list_filter list_sort "
                          "nth_value nullif slice sort_array try_element_at " },
    { WORD_CARRIES_ALL, "array array_concat array_union list_concat list_value " },
    { WORD_COALESCES, "coalesce ifnull isnull nvl " },
};

enum { SLOTS = 2048 };

static struct entry {
    const char *word;
    uint32_t length, traits;
} entries[SLOTS];

static struct entry *entry_for(const char *word, size_t length, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct entry *entry = &entries[i % SLOTS];
        if (!entry->word || (entry->length == length && memcmp(entry->word, word, length) == 0))
            return entry;
    }
}

static void index_vocabulary(void)
{
    for (size_t i = 0; i < DW_COUNT(vocabulary); i++) {
        for (const char *word = vocabulary[i].words, *end; (end = strchr(word, ' ')); word = end + 1) {
            size_t length = (size_t)(end - word);
            struct entry *entry = entry_for(word, length, sql_hash(word, length));
            *entry = (struct entry){ word, (uint32_t)length, entry->traits | vocabulary[i].traits };
        }
    }
}

unsigned sql_traits_of(const sql_name *folded)
{
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    pthread_once(&indexed, index_vocabulary);
    return entry_for(folded->text, folded->length, folded->hash)->traits;
}
