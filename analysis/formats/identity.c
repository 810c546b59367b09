#include "analysis/formats/identity.h"

#include "analysis/formats/amount.h"
#include "analysis/formats/column_name.h"

#include <math.h>
#include <stdlib.h>

#define PROGRAM_WORDS "program process proc command cmd comm exe container pod service svc app application unit"
#define PLACE_WORDS "worker instance replica shard host hostname node server machine namespace user username job gpu"

enum identity_role identity_role_of(struct tm_slice name)
{
    if (column_name_has(name, "pid tgid rank"))
        return ROLE_PID;
    /* Every word must fit, since "process_rss" is a size. */
    for (struct tm_slice rest = name, word; (word = column_name_take_word(&rest)).len;)
        if (!column_name_has(word, PROGRAM_WORDS " " PLACE_WORDS " name id no index syslog"))
            return ROLE_NONE;
    if (column_name_has(name, PLACE_WORDS))
        return ROLE_PLACE;
    return column_name_has(name, PROGRAM_WORDS " name") ? ROLE_PROGRAM : ROLE_NONE;
}

/* The samples, in the groups that the columns chosen so far make of them. */
struct grouping {
    const struct identity_rows *rows;
    const struct timed_size *samples;
    size_t count, group_count;
    size_t *groups, *parts;               /* of each sample: its group, and its part of that by the column on trial */
    size_t *last_of_group, *last_of_part; /* the latest sample */
};

/* What a column does within those groups. */
struct turns {
    size_t values, parts;
    size_t clashes;                /* its value changes, and the time does not, or hardly */
    size_t returns;                /* it changes to one that it had before */
    double own_steps, mixed_steps; /* at those, how far the size is from that value's last, and from the row before */
};

static void count_turn(const struct grouping *grouping, size_t i, size_t before, bool is_return, struct turns *turns)
{
    const struct timed_size *sample = &grouping->samples[i], *other = &grouping->samples[before];
    if (!is_return) {
        turns->clashes += sample->time == other->time;
        return;
    }
    /* A loop over processes stamps them moments apart, and then sleeps. Phases take up all of their round. */
    size_t last = grouping->last_of_part[grouping->parts[i]];
    const struct timed_size *own = &grouping->samples[last];
    turns->clashes +=
        10 * (double)(sample->time - other->time) * (double)(i - last) <= (double)(sample->time - own->time);
    turns->returns++;
    turns->own_steps += fabs(sample->bytes - own->bytes);
    turns->mixed_steps += fabs(sample->bytes - other->bytes);
}

/* Fills grouping->parts. */
static enum tm_status try_column(struct grouping *grouping, size_t column, struct turns *out, struct tm_error *err)
{
    const struct identity_rows *rows = grouping->rows;
    struct tm_map values = {0}, parts = {0};
    bool failed = false;
    *out = (struct turns){0};
    for (size_t group = 0; group < grouping->group_count; group++)
        grouping->last_of_group[group] = SIZE_MAX;
    for (size_t i = 0; i < grouping->count; i++) {
        if (isnan(grouping->samples[i].bytes))
            continue;
        size_t group = grouping->groups[i], before = grouping->last_of_group[group], known = parts.count;
        size_t key[] = {group, tm_map_add(&values, rows->cell(rows->context, grouping->samples[i].place, column))};
        size_t part = grouping->parts[i] = tm_map_add(&parts, (struct tm_slice){(const char *)key, sizeof key});
        failed = key[1] == TM_MAP_NONE || part == TM_MAP_NONE;
        if (failed)
            break;
        if (before != SIZE_MAX && grouping->parts[before] != part)
            count_turn(grouping, i, before, part < known, out);
        grouping->last_of_group[group] = grouping->last_of_part[part] = i;
    }
    out->values = values.count;
    out->parts = parts.count;
    tm_map_free(&values);
    tm_map_free(&parts);
    return failed ? tm_fail_memory(err) : TM_OK;
}

/* The same values come in the same order at each time. */
static bool is_roll_call(const struct grouping *grouping, struct turns turns)
{
    size_t strays = 0;
    for (size_t i = 1, start = 0, length = 0; i < grouping->count; i++) {
        if (grouping->samples[i].time != grouping->samples[start].time) {
            length = i - start;
            start = i;
        }
        strays += grouping->parts[i] != grouping->parts[i - length];
    }
    return turns.clashes > grouping->count / 10 && strays <= grouping->count / 10;
}

/* A state or a request's user takes turns too, but in one process: the size then goes on from the row before. Phases
 * have sizes of their own, but not at one time. */
static bool tells_apart(const struct grouping *grouping, enum identity_role role, struct turns turns)
{
    size_t added = turns.parts - grouping->group_count;
    if (turns.returns <= added / 10)
        return turns.clashes > 0 && grouping->samples[0].time == grouping->samples[grouping->count - 1].time;
    if (role == ROLE_PID && (turns.clashes >= 2 || turns.returns > added))
        return true;
    bool has_own_sizes = turns.returns >= 2 && 2 * turns.own_steps < turns.mixed_steps;
    return is_roll_call(grouping, turns) ||
           (has_own_sizes && (role != ROLE_OTHER_TEXT || turns.clashes > grouping->count / 10));
}

/* Where pids are enough, people still want a name for each. A few processes may change theirs, by exec. */
static bool names_groups(const struct grouping *grouping, struct turns turns)
{
    return turns.values > 1 && turns.returns == 0 && turns.parts <= grouping->group_count * 5 / 4;
}

static enum tm_status choose_columns(struct grouping *grouping, struct tm_error *err)
{
    const struct identity_rows *rows = grouping->rows;
    bool is_named = false;
    for (enum identity_role role = ROLE_PID; role < ROLE_NONE; role++) {
        for (size_t i = 0; i < rows->width; i++) {
            struct identity_column *column = &rows->columns[i];
            struct turns turns;
            if (column->role != role)
                continue;
            TM_TRY(try_column(grouping, i, &turns, err));
            column->is_chosen = column->is_certain || tells_apart(grouping, role, turns) ||
                                (!is_named && role != ROLE_PID && names_groups(grouping, turns));
            if (!column->is_chosen)
                continue;
            is_named |= role != ROLE_PID;
            memcpy(grouping->groups, grouping->parts, grouping->count * sizeof *grouping->groups);
            grouping->group_count = turns.parts;
        }
    }
    return TM_OK;
}

enum tm_status identity_choose(const struct identity_rows *rows, const struct timed_size *samples, size_t count,
                               struct tm_error *err)
{
    size_t *numbers = calloc(count, 4 * sizeof *numbers);
    if (!numbers)
        return tm_fail_memory(err);
    struct grouping grouping = {.rows = rows,
                                .samples = samples,
                                .count = count,
                                .group_count = 1,
                                .groups = numbers,
                                .parts = numbers + count,
                                .last_of_group = numbers + 2 * count,
                                .last_of_part = numbers + 3 * count};
    enum tm_status status = choose_columns(&grouping, err);
    free(numbers);
    return status;
}

enum tm_status identity_name(const struct identity_rows *rows, size_t place, struct tm_buffer *program,
                             struct tm_slice *pid, struct tm_error *err)
{
    tm_buffer_clear(program);
    *pid = TM_SLICE("");
    for (size_t i = 0; i < rows->width; i++) {
        const struct identity_column *column = &rows->columns[i];
        if (!column->is_chosen)
            continue;
        struct tm_slice cell = rows->cell(rows->context, place, i);
        struct amount amount;
        if (column->role == ROLE_PID && pid->len == 0) {
            *pid = cell;
            continue;
        }
        if (program->len && cell.len)
            tm_buffer_add_char(program, '/');
        if (column->name.len && amount_parse(cell, &amount) && amount.unit.len == 0) /* "worker 2" */
            tm_buffer_printf(program, "%.*s ", TM_SLICE_ARG(column->name));
        tm_buffer_add_slice(program, cell);
    }
    return program->failed ? tm_fail_memory(err) : TM_OK;
}

/* Times also repeat where the clock is coarser than the sampling. But the sizes of one process then lie close together,
 * or about as close as their ends move from one time to the next. */
static bool is_mixed(const struct recording *recording)
{
    double gaps = 0, between = 0, last_low = 0, last_high = 0;
    size_t times = 0;
    for (size_t first = 0, end = 0; first < recording->count; first = end, times++) {
        double low = INFINITY, high = 0;
        for (; end < recording->count && recording->times[end] == recording->times[first]; end++) {
            low = fmin(low, recording->bytes[end]);
            high = fmax(high, recording->bytes[end]);
        }
        gaps += end - first > 1 ? fmax((high - low) / (double)(end - first - 1) - low / 50, 0) : 0;
        between += first ? (fabs(low - last_low) + fabs(high - last_high)) / 2 : 0;
        last_low = low;
        last_high = high;
    }
    return recording->count - times > recording->count / 10 + 1 && gaps > 8 * between;
}

enum tm_status identity_check_apart(const struct recording_set *set, struct tm_error *err)
{
    for (const struct recording *one = set->items; one < set->items + set->count; one++) {
        if (one->count > 2 && one->times[0] == one->times[one->count - 1])
            return tm_fail(err, TM_INVALID, "all rows have the same time: give --time-column or --step");
        if (is_mixed(one))
            return tm_fail(err, TM_INVALID,
                           "rows of one time hold different sizes, as of several processes: choose one with --where; "
                           "if they are of one process, give --step");
    }
    return TM_OK;
}
