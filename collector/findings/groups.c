#include "collector/findings/groups.h"

#include <stdlib.h>

#include "common/base/map.h"
#include "common/prom/label_filter.h"
#include "common/prom/promtext.h"
#include "model/subject.h"

struct finding_grouping {
    const char *names;
    bool by_cause;
    struct tm_arena *arena;
    struct tm_map keys;
    struct tm_buffer scratch;
};

bool groups_is_extra_label(struct tm_slice name)
{
    return !label_names_include(LABELS_OF_THE_MODEL, name);
}

enum tm_status groups_check_names(const char *names, struct tm_error *err)
{
    for (struct tm_slice rest = tm_slice_of(names); rest.len;) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&rest, ','));
        if (name.len == 0 || promtext_plain_name_length(name, false) != name.len)
            return tm_fail(err, TM_INVALID, "\"%.*s\" is no label's name: expected a list such as host,unit",
                           TM_SLICE_ARG(name));
        if (label_names_include("severity," LABELS_OF_ONE_RUN, name))
            return tm_fail(err, TM_INVALID, "%.*s changes while a finding is open, so it cannot name an alert",
                           TM_SLICE_ARG(name));
    }
    return TM_OK;
}

/* Leaves them in the scratch buffer. A finding that has gained labels stays in the cause that people were told of. */
static struct tm_slice key_labels(struct finding_grouping *grouping, const struct finding *finding)
{
    struct tm_slice rest = grouping->by_cause && finding->first_labels.len ? finding->first_labels : finding->labels;
    grouping->scratch.len = 0;
    for (struct label label; labels_next(&rest, &label);)
        if ((label_names_include(grouping->names, label.name) &&
             !label_names_include(FINDING_OWN_FIELDS, label.name)) ||
            (grouping->by_cause && (label_names_include(detectors[finding->kind]->cause_labels, label.name) ||
                                    groups_is_extra_label(label.name))))
            labels_add(&grouping->scratch, label);
    return tm_buffer_slice(&grouping->scratch);
}

static struct finding_id key_of(struct finding_grouping *grouping, const struct finding *finding)
{
    static const char *const own_fields[] = {"kind", "severity", "id"};
    key_labels(grouping, finding);
    for (size_t i = 0; i < TM_COUNT(own_fields); i++)
        if (label_names_include(grouping->names, tm_slice_of(own_fields[i])))
            tm_buffer_add_slice(&grouping->scratch, finding_label(finding, tm_slice_of(own_fields[i])));
    return finding_id_of(grouping->by_cause ? finding_family(finding->kind) : 0, tm_buffer_slice(&grouping->scratch));
}

static void sum_up(struct finding_group *group)
{
    int64_t processes[FINDING_KINDS] = {0};
    size_t named = 0;
    group->since_ms = INT64_MAX;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct finding *member = &group->members.items[i];
        group->kinds |= 1U << member->kind;
        group->since_ms = TM_MIN(group->since_ms, member->since_ms);
        /* The same copies may be spinning and piling up, so kinds are not added together. */
        processes[member->kind] += member->processes;
        group->processes = TM_MAX(group->processes, processes[member->kind]);
        group->hosts[named] = labels_get(member->labels, TM_SLICE(LABEL_HOST));
        named += group->hosts[named].len > 0;
    }
    group->has_hostless_member = named < group->members.count;
    qsort(group->hosts, named, sizeof *group->hosts, tm_slice_order);
    for (size_t i = 0; i < named; i++)
        if (i == 0 || !tm_slice_equal(group->hosts[i], group->hosts[group->host_count - 1]))
            group->hosts[group->host_count++] = group->hosts[i];
}

static bool describe(struct finding_grouping *grouping, struct finding_group *group)
{
    group->speaker = &group->members.items[0];
    group->labels = tm_arena_copy(grouping->arena, key_labels(grouping, group->speaker));
    if (!group->labels.ptr || !(group->hosts = TM_NEW(grouping->arena, struct tm_slice, group->members.count)))
        return false;
    sum_up(group);
    group->is_cause = grouping->by_cause;
    group->is_about_hosts = grouping->by_cause && group->host_count;
    struct tm_slice rest = group->labels;
    for (struct label label; labels_next(&rest, &label);)
        group->is_about_hosts &= !label_names_include(detectors[group->speaker->kind]->cause_labels, label.name);
    group->absent_labels = grouping->names;
    return true;
}

/* Only causes of one family and one program can be mistaken for each other. */
static size_t kin_of(struct finding_grouping *grouping, struct tm_map *kins, const struct finding_group *group)
{
    grouping->scratch.len = 0;
    tm_buffer_printf(&grouping->scratch, "%d %.*s", (int)finding_family(group->speaker->kind),
                     TM_SLICE_ARG(labels_get(group->labels, TM_SLICE(LABEL_PROGRAM))));
    return tm_map_add(kins, tm_buffer_slice(&grouping->scratch));
}

/* Gives each cause the names of all labels that its kin have. */
static bool find_absent_labels(struct finding_grouping *grouping, struct finding_groups groups, struct tm_map *kins)
{
    const char **names = TM_NEW(grouping->arena, const char *, groups.count);
    size_t *homes = TM_NEW(grouping->arena, size_t, groups.count);
    for (size_t i = 0; i < groups.count; i++) {
        if (!names || !homes || (homes[i] = kin_of(grouping, kins, &groups.items[i])) == TM_MAP_NONE)
            return false;
        const char **known = &names[homes[i]];
        *known = *known ? *known : grouping->names;
        struct tm_slice rest = groups.items[i].labels;
        for (struct label label; labels_next(&rest, &label);)
            if (!label_names_include(*known, label.name) &&
                !(*known = tm_arena_printf(grouping->arena, "%s,%.*s", *known, TM_SLICE_ARG(label.name))))
                return false;
    }
    for (size_t i = 0; i < groups.count; i++)
        groups.items[i].absent_labels = names[homes[i]];
    return true;
}

static bool gather(struct finding_grouping *grouping, struct finding_list findings, struct finding_groups *out)
{
    size_t *homes = TM_NEW(grouping->arena, size_t, findings.count);
    struct finding *members = TM_NEW(grouping->arena, struct finding, findings.count);
    if (!(out->items = TM_NEW(grouping->arena, struct finding_group, findings.count)) || !homes || !members)
        return false;
    for (size_t i = 0; i < findings.count; i++) {
        struct finding_id key = key_of(grouping, &findings.items[i]);
        if ((homes[i] = tm_map_add(&grouping->keys, tm_slice_of(key.text))) == TM_MAP_NONE)
            return false;
        out->items[homes[i]].id = key;
        out->items[homes[i]].members.count++;
    }
    for (out->count = 0; out->count < grouping->keys.count; out->count++) {
        struct finding_list *list = &out->items[out->count].members;
        size_t size = list->count;
        *list = (struct finding_list){members, 0};
        members += size;
    }
    for (size_t i = 0; i < findings.count; i++) {
        struct finding_list *list = &out->items[homes[i]].members;
        list->items[list->count++] = findings.items[i];
    }
    for (size_t i = 0; i < out->count; i++)
        if (!describe(grouping, &out->items[i]))
            return false;
    return true;
}

static enum tm_status make_groups(struct finding_grouping grouping, struct finding_list findings,
                                  struct finding_groups *out, struct tm_error *err)
{
    *out = (struct finding_groups){0};
    if (findings.count == 0)
        return TM_OK;
    qsort(findings.items, findings.count, sizeof *findings.items, finding_order_by_urgency);
    struct tm_map kins = {0};
    bool whole = gather(&grouping, findings, out) &&
                 (!grouping.by_cause || find_absent_labels(&grouping, *out, &kins)) && !grouping.scratch.failed;
    tm_map_free(&kins);
    tm_map_free(&grouping.keys);
    tm_buffer_free(&grouping.scratch);
    return whole ? TM_OK : tm_fail_memory(err);
}

enum tm_status groups_by_cause(struct finding_list findings, const char *also_by, struct tm_arena *arena,
                               struct finding_groups *out, struct tm_error *err)
{
    return make_groups((struct finding_grouping){.names = also_by ? also_by : "", .by_cause = true, .arena = arena},
                       findings, out, err);
}

enum tm_status groups_by_labels(struct finding_list findings, const char *names, struct tm_arena *arena,
                                struct finding_groups *out, struct tm_error *err)
{
    return make_groups((struct finding_grouping){.names = names, .arena = arena}, findings, out, err);
}
