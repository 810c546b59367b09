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

struct members *members_read(struct ranking *ranking, struct question question, const char *label)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    struct members *members = reader_alloc(reader, ranking->count, sizeof *members);
    question.combine = COMBINE_COUNT;
    question.by = label_names_include(ranking->by, tm_slice_of(label))
                      ? ranking->by
                      : reader_text(reader, "%s,%s", ranking->by, label);
    const struct readings *live = fleet_ask(ranking->fleet, question);
    for (size_t i = 0; members && i < live->count; i++) {
        const struct ranking_row *row = ranking_find(ranking, live->series[i].labels);
        struct tm_slice value = labels_get(live->series[i].labels, tm_slice_of(label));
        if (row && value.len)
            add(reader, &members[row - ranking->rows], value);
    }
    reader_release(reader, keep);
    return members;
}

void members_write(const struct members *members, struct tm_json *json)
{
    tm_json_open(json, '[');
    for (size_t i = 0; i < TM_MIN(members->count, (size_t)MEMBERS_LISTED); i++)
        tm_json_string(json, members->first[i]);
    tm_json_close(json, ']');
}
