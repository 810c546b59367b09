#include "collector/detect/rules.h"

#include "common/text/units.h"

struct detect_rule {
    struct selector selector;
    unsigned kinds;          /* a bit for each; 0: all */
    double min_growth_bytes; /* below 0: unset */
    int64_t warmup_ms;       /* likewise */
    bool has_off, off;
};

static enum tm_status parse_kinds(const char *text, unsigned *out, struct tm_error *err)
{
    for (struct tm_slice rest = tm_slice_of(text); rest.len;) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&rest, ','));
        enum finding_kind kind;
        if (!finding_kind_parse(name, &kind))
            return tm_fail(err, TM_INVALID, "\"%.*s\" is no kind of finding, such as leak or pile_up",
                           TM_SLICE_ARG(name));
        *out |= 1U << kind;
    }
    return TM_OK;
}

/* A section steers the detector, so it is applied before there is a finding. */
static enum tm_status parse_match(const char *text, struct tm_arena *arena, struct selector *out, struct tm_error *err)
{
    TM_TRY(finding_parse_selector(tm_slice_of(text), arena, out, err));
    for (const struct matcher *matcher = out->matchers; matcher < out->matchers + out->count; matcher++)
        if (tm_slice_is(matcher->name, "severity") || tm_slice_is(matcher->name, "id"))
            return tm_fail(err, TM_INVALID, "a section goes by labels and kind; only a mute can go by %.*s",
                           TM_SLICE_ARG(matcher->name));
    return TM_OK;
}

static enum tm_status parse_rule(const struct detect_section *section, struct tm_arena *arena, struct detect_rule *out,
                                 struct tm_error *err)
{
    *out =
        (struct detect_rule){.min_growth_bytes = -1, .warmup_ms = -1, .has_off = section->has_off, .off = section->off};
    if (section->match)
        TM_TRY(parse_match(section->match, arena, &out->selector, err));
    if (section->warmup)
        TM_TRY(tm_parse_duration(tm_slice_of(section->warmup), &out->warmup_ms, err));
    if (section->min_growth) {
        uint64_t bytes;
        TM_TRY(tm_parse_size(tm_slice_of(section->min_growth), &bytes, err));
        out->min_growth_bytes = (double)bytes;
    }
    return parse_kinds(section->kind, &out->kinds, err);
}

static enum tm_status check(struct detect_section section, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct detect_rule rule;
    enum tm_status status = parse_rule(&section, &arena, &rule, err);
    tm_arena_free(&arena);
    return status;
}

static enum tm_status check_match(const char *value, struct tm_error *err)
{
    return check((struct detect_section){.match = value}, err);
}

static enum tm_status check_kind(const char *value, struct tm_error *err)
{
    return check((struct detect_section){.kind = value}, err);
}

static enum tm_status check_min_growth(const char *value, struct tm_error *err)
{
    return check((struct detect_section){.min_growth = value}, err);
}

static enum tm_status check_warmup(const char *value, struct tm_error *err)
{
    return check((struct detect_section){.warmup = value}, err);
}

/* Sizes and durations stay text here, so that 0 differs from unset. */
const struct flag detect_section_keys[] = {
    {.name = "match",
     .type = FLAG_TEXT,
     .offset = offsetof(struct detect_section, match),
     .value_name = "SELECTOR",
     .check = check_match,
     .help = "The labels that this section is for, such as {program=\"java\"}. Without it, all."},
    {.name = "kind",
     .type = FLAG_TEXT,
     .offset = offsetof(struct detect_section, kind),
     .value_name = "KINDS",
     .check = check_kind,
     .help = "The kinds of finding that it is for, separated by commas. Without it, all."},
    {.name = "min-growth",
     .type = FLAG_TEXT,
     .offset = offsetof(struct detect_section, min_growth),
     .value_name = "SIZE",
     .check = check_min_growth,
     .help = "The least growth that makes a leak, cow_growth or version_regression."},
    {.name = "warmup",
     .type = FLAG_TEXT,
     .offset = offsetof(struct detect_section, warmup),
     .value_name = "DURATION",
     .check = check_warmup,
     .help = "How long a leak stays at severity info, and a new version is left to settle."},
    {.name = "off",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct detect_section, off),
     .given_offset = offsetof(struct detect_section, has_off),
     .help = "Open no such findings."},
    {0},
};

enum tm_status detect_rules_parse(struct flag_items sections, struct detect_rules *out, struct tm_error *err)
{
    const struct detect_section *section = sections.items;
    *out = (struct detect_rules){0};
    if (sections.count && !(out->items = TM_NEW(&out->arena, struct detect_rule, sections.count)))
        return tm_fail_memory(err);
    for (; out->count < sections.count; out->count++, section++) {
        enum tm_status status = parse_rule(section, &out->arena, &out->items[out->count], err);
        if (status != TM_OK)
            return tm_wrap(err, status, "[detect %s]", section->name);
    }
    return TM_OK;
}

void detect_rules_free(struct detect_rules *rules)
{
    tm_arena_free(&rules->arena);
    *rules = (struct detect_rules){0};
}

enum tm_status detect_rules_apply(const struct detect_rules *rules, enum finding_kind kind, struct tm_slice labels,
                                  struct tuning *tuning, struct tm_error *err)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct detect_rule *rule = &rules->items[i];
        bool matches = false;
        if (!rule->kinds || (rule->kinds & 1U << kind))
            TM_TRY(finding_test(&(struct finding){.kind = kind, .labels = labels}, rule->selector, &matches, err));
        if (!matches)
            continue;
        if (rule->has_off)
            tuning->off = rule->off;
        if (rule->min_growth_bytes >= 0)
            tuning->min_growth_bytes = rule->min_growth_bytes;
        if (rule->warmup_ms >= 0)
            tuning->warmup_ms = rule->warmup_ms;
    }
    return TM_OK;
}
