#include "collector/fleet/members.h"

static void add(struct reader *reader, struct members *members, struct tm_slice value)
{
    size_t listed = TM_MIN(members->count, (size_t)MEMBERS_LISTED), at = listed;
    members->count++;
    for (; at > 0 && tm_slice_compare(value, members->first[at - 1]) < 0; at--)
        if (at < MEMBERS_LISTED)
            members->first[at] = members->first[at - 1];
    if (at < MEMBERS_LISTED)
        members->first[at] = reader_copy(reader, value);
}

const struct readings *members_read(struct ranking *ranking, struct question question, const char *labels)
{
    question.combine = COMBINE_COUNT;
    for (struct tm_slice rest = tm_slice_of(labels); rest.len;) {
        struct tm_slice name = tm_slice_take_until(&rest, ',');
        if (!label_names_include(question.by, name))
            question.by = reader_text(&ranking->fleet->reader, "%s,%.*s", question.by, TM_SLICE_ARG(name));
    }
    return fleet_ask(ranking->fleet, question);
}

struct members *members_count(struct ranking *ranking, const struct readings *live, const char *label)
{
    struct reader *reader = &ranking->fleet->reader;
    struct members *members = reader_alloc(reader, ranking->count, sizeof *members);
    struct tm_map counted = {0};
    struct tm_buffer key = {0};
    for (size_t i = 0; members && i < live->count; i++) {
        const struct ranking_row *row = ranking_find(ranking, live->series[i].labels);
        struct tm_slice value = labels_get(live->series[i].labels, tm_slice_of(label));
        if (!row || !value.len)
            continue;
        size_t position = (size_t)(row - ranking->rows), known = counted.count;
        tm_buffer_clear(&key);
        tm_buffer_add(&key, &position, sizeof position);
        tm_buffer_add_slice(&key, value);
        if (reader_check_memory(reader, !key.failed && tm_map_add(&counted, tm_buffer_slice(&key)) != TM_MAP_NONE) &&
            counted.count > known)
            add(reader, &members[position], value);
    }
    tm_map_free(&counted);
    tm_buffer_free(&key);
    return members;
}

void members_write(const struct members *members, struct tm_json *json)
{
    tm_json_open(json, '[');
    for (size_t i = 0; i < TM_MIN(members->count, (size_t)MEMBERS_LISTED); i++)
        tm_json_string(json, members->first[i]);
    tm_json_close(json, ']');
}
