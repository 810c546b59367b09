#include "collector/ingest/fold_table.h"

#include "common/base/clock.h"
#include "model/dialect.h"

#include <math.h>
#include <stdlib.h>

/* A counter that comes back after an outage must add its increase and not its whole value, so it is remembered. */
#define COUNTER_MEMORY_MS TM_HOURS(1)
/* With more members than this, only live ones are remembered, and the series limit bounds those. */
enum { ROOMY_MEMBERS = 250000 };

static bool is_live(const struct fold_member *member, int64_t now_ms)
{
    return !member->ended && member->newest.time_ms > now_ms - TM_LOOKBACK_MS;
}

static int64_t memory_ms(bool is_counter)
{
    return is_counter ? COUNTER_MEMORY_MS : TM_LOOKBACK_MS;
}

/* These two give the number for the labels, where `fresh` is put if they are new. TM_MAP_NONE without memory. */
static size_t add_group(struct fold_table *table, struct tm_slice labels, struct fold_group fresh)
{
    size_t count = table->group_labels.count;
    if (!TM_RESERVE(table->groups, table->group_capacity, count + 1))
        return TM_MAP_NONE;
    table->groups[count] = fresh;
    return tm_map_add(&table->group_labels, labels);
}

static size_t add_member(struct fold_table *table, struct tm_slice labels, struct fold_member fresh)
{
    size_t count = table->member_labels.count;
    if (fresh.group == TM_MAP_NONE || !TM_RESERVE(table->members, table->member_capacity, count + 1))
        return TM_MAP_NONE;
    table->members[count] = fresh;
    return tm_map_add(&table->member_labels, labels);
}

static size_t enrol(struct fold_table *table, const struct fold_rule *rule, struct tm_slice labels, bool is_counter)
{
    tm_buffer_clear(&table->scratch);
    fold_rule_group(rule, labels, &table->scratch);
    if (table->scratch.failed)
        return TM_MAP_NONE;
    size_t group = add_group(table, tm_buffer_slice(&table->scratch),
                             (struct fold_group){.operation = rule->operation, .is_counter = is_counter});
    return add_member(table, labels, (struct fold_member){.group = group, .newest = {INT64_MIN, NAN}});
}

static void count_increase(struct fold_group *group, double before, double value, bool settled)
{
    if (!isnan(before))
        group->increases += value >= before ? value - before : value;
    else if (settled || !group->resumed)
        group->first_values += value;
}

bool fold_table_add(struct fold_table *table, const struct fold_rule *rule, struct tm_slice labels,
                    struct tm_sample sample, int64_t now_ms)
{
    size_t number = tm_map_find(&table->member_labels, labels);
    if (number == TM_MAP_NONE) {
        bool is_counter = rule->operation == FOLD_SUM &&
                          tm_slice_ends_with(labels_get(labels, TM_SLICE(LABEL_METRIC_NAME)), "_total");
        if (sample.time_ms <= now_ms - memory_ms(is_counter))
            return true;
        if ((number = enrol(table, rule, labels, is_counter)) == TM_MAP_NONE)
            return false;
    }
    struct fold_member *member = &table->members[number];
    struct fold_group *group = &table->groups[member->group];
    if (sample.time_ms <= member->newest.time_ms)
        return true;
    member->newest.time_ms = sample.time_ms;
    member->ended = tm_is_stale(sample.value);
    if (member->ended || (group->is_counter && !(isfinite(sample.value) && sample.value >= 0)))
        return true;

    if (group->is_counter)
        count_increase(group, member->newest.value, sample.value, now_ms >= table->settled_ms);
    member->newest.value = sample.value;
    group->newest_ms = TM_MAX(group->newest_ms, sample.time_ms);
    return true;
}

void fold_group_resume(struct fold_group *group, double stored)
{
    group->first_values = stored;
    group->resumed = true;
}

static bool is_of_host(const struct fold_table *table, size_t group, struct tm_slice host)
{
    return host_names_include(dialect_host_names(table->group_labels.keys[group]), host);
}

void fold_table_forget_host(struct fold_table *table, struct tm_slice host)
{
    for (struct fold_member *member = table->members; member < table->members + table->member_labels.count; member++)
        member->ended |= is_of_host(table, member->group, host);
    for (size_t i = 0; i < table->group_labels.count; i++) {
        if (is_of_host(table, i, host)) {
            table->groups[i].is_stored = false;
            table->groups[i].newest_ms = 0;
        }
    }
}

static void accumulate(struct fold_group *group, double value)
{
    if (group->live_members++ == 0)
        group->value = value;
    else if (group->operation == FOLD_MIN)
        group->value = fmin(group->value, value);
    else if (group->operation == FOLD_MAX)
        group->value = fmax(group->value, value);
    else
        group->value += value;
}

static void conclude(struct fold_group *group, int64_t now_ms)
{
    group->has_value = group->live_members > 0;
    if (group->is_counter) {
        /* It outlasts its members for a while, so that their last increases are stored. */
        group->has_value = group->newest_ms > now_ms - TM_LOOKBACK_MS;
        group->value = group->first_values + group->increases;
    } else if (group->operation == FOLD_COUNT) {
        group->value = (double)group->live_members;
    } else if (group->operation == FOLD_AVG && group->has_value) {
        group->value /= (double)group->live_members;
    }
}

void fold_table_aggregate(struct fold_table *table, int64_t now_ms)
{
    for (size_t i = 0; i < table->group_labels.count; i++)
        table->groups[i].live_members = 0;
    for (size_t i = 0; i < table->member_labels.count; i++)
        if (is_live(&table->members[i], now_ms))
            accumulate(&table->groups[table->members[i].group], table->members[i].newest.value);
    for (size_t i = 0; i < table->group_labels.count; i++)
        conclude(&table->groups[i], now_ms);
}

/* One that has ended is kept too while there is room, so that a late sample does not bring it back. */
static bool is_worth_keeping(const struct fold_table *table, const struct fold_member *member, int64_t now_ms)
{
    if (table->member_labels.count > ROOMY_MEMBERS)
        return is_live(member, now_ms);
    return member->newest.time_ms > now_ms - memory_ms(table->groups[member->group].is_counter);
}

static bool copy_what_is_kept(const struct fold_table *table, struct fold_table *kept, int64_t now_ms)
{
    for (size_t i = 0; i < table->group_labels.count; i++) {
        struct fold_group group = table->groups[i];
        if ((group.is_stored || (group.is_counter && group.newest_ms > now_ms - COUNTER_MEMORY_MS)) &&
            add_group(kept, table->group_labels.keys[i], group) == TM_MAP_NONE)
            return false;
    }
    for (size_t i = 0; i < table->member_labels.count; i++) {
        struct fold_member member = table->members[i];
        if (!is_worth_keeping(table, &member, now_ms))
            continue;
        member.group = add_group(kept, table->group_labels.keys[member.group], table->groups[member.group]);
        if (add_member(kept, table->member_labels.keys[i], member) == TM_MAP_NONE)
            return false;
    }
    return true;
}

void fold_table_compact(struct fold_table *table, int64_t now_ms)
{
    size_t gone = 0;
    for (size_t i = 0; i < table->member_labels.count; i++)
        gone += !is_worth_keeping(table, &table->members[i], now_ms);
    if (gone == 0 || gone < table->member_labels.count / 2)
        return;

    struct fold_table kept = {.settled_ms = table->settled_ms};
    if (!copy_what_is_kept(table, &kept, now_ms)) {
        fold_table_free(&kept);
        return;
    }
    fold_table_free(table);
    *table = kept;
}

void fold_table_free(struct fold_table *table)
{
    tm_map_free(&table->member_labels);
    tm_map_free(&table->group_labels);
    free(table->members);
    free(table->groups);
    tm_buffer_free(&table->scratch);
}
