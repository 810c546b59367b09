#include "collector/findings/group_match.h"

#include "common/prom/label_filter.h"
#include "model/labels.h"

enum { MAX_MATCHERS = 64 };

struct match_draft {
    struct matcher matchers[MAX_MATCHERS];
    size_t count;
    struct tm_arena arena;
    bool failed;
};

static void add_matcher(struct match_draft *match, struct tm_slice name, enum matcher_op op, struct tm_slice value)
{
    for (size_t i = 0; i < match->count; i++)
        if (tm_slice_equal(match->matchers[i].name, name))
            return;
    if (match->count < MAX_MATCHERS)
        match->matchers[match->count++] = (struct matcher){.name = name, .value = value, .op = op};
}

static void add_any_of(struct match_draft *match, const char *name, const struct tm_slice *values, size_t count,
                       bool or_absent)
{
    if (count + or_absent == 1) {
        add_matcher(match, tm_slice_of(name), MATCH_EQUAL, count ? values[0] : TM_SLICE(""));
        return;
    }
    struct tm_buffer pattern = {0};
    selector_write_alternatives(&pattern, values, count);
    tm_buffer_add_text(&pattern, or_absent ? "|" : "");
    struct tm_slice copy = tm_arena_copy(&match->arena, tm_buffer_slice(&pattern));
    match->failed |= pattern.failed || !copy.ptr;
    add_matcher(match, tm_slice_of(name), MATCH_REGEX, copy);
    tm_buffer_free(&pattern);
}

static bool is_own_field(struct tm_slice name)
{
    return label_names_include(FINDING_OWN_FIELDS, name);
}

static void add_label(struct match_draft *match, struct label label)
{
    if (is_own_field(label.name)) {
        label.name = tm_slice_of(tm_arena_printf(&match->arena, "exported_%.*s", TM_SLICE_ARG(label.name)));
        match->failed |= label.name.len == 0;
    }
    add_matcher(match, label.name, MATCH_EQUAL, label.value);
}

/* Those that the selector has not named yet must be absent. */
static void add_absent(struct match_draft *match, const char *names, bool with_own_fields)
{
    for (struct tm_slice rest = tm_slice_of(names); rest.len;) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&rest, ','));
        if (name.len && (with_own_fields || !is_own_field(name)) && !tm_slice_is(name, LABEL_HOST))
            add_label(match, (struct label){name, TM_SLICE("")});
    }
}

void group_write_match(const struct finding_group *group, enum match_reach reach, struct tm_buffer *out)
{
    struct match_draft match = {0};
    bool takes_family = reach == MATCH_EVERYWHERE && group->is_cause && !group->is_about_hosts;
    struct tm_slice kinds[FINDING_KINDS];
    size_t kind_count = 0;
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (group->kinds & 1U << kind || (takes_family && finding_family(kind) == finding_family(group->speaker->kind)))
            kinds[kind_count++] = tm_slice_of(finding_kind_name(kind));
    add_any_of(&match, "kind", kinds, kind_count, false);
    if (reach == MATCH_AS_SHOWN && group->host_count)
        add_any_of(&match, LABEL_HOST, group->hosts, group->host_count, group->has_hostless_member);
    if (label_names_include(group->absent_labels, TM_SLICE("severity")) && !group->is_cause)
        add_matcher(&match, TM_SLICE("severity"), MATCH_EQUAL, tm_slice_of(severity_name(group->speaker->severity)));

    struct tm_slice rest = group->labels;
    for (struct label label; labels_next(&rest, &label);)
        if (!tm_slice_is(label.name, LABEL_HOST))
            add_label(&match, label);
    /* A row about whole hosts must not take in the programs and cgroups on them. */
    if (group->is_about_hosts)
        add_absent(&match, detectors[group->speaker->kind]->cause_labels, true);
    add_absent(&match, group->absent_labels, group->is_cause);
    if (reach == MATCH_AS_SHOWN && !group->is_cause && label_names_include(group->absent_labels, TM_SLICE("id")))
        add_matcher(&match, TM_SLICE("id"), MATCH_EQUAL, tm_slice_of(group->speaker->id.text));

    if (!match.failed)
        selector_write(out, (struct selector){match.matchers, match.count});
    out->failed |= match.failed;
    tm_arena_free(&match.arena);
}
