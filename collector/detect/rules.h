/* rules.h: the [detect NAME] sections of the config. */
#pragma once

#include "collector/detect/finding.h"
#include "common/flags/flags.h"

/* One section as written. NULL leaves a setting alone. */
struct detect_section {
    const char *name;
    const char *match;
    const char *kind;
    const char *min_growth;
    const char *warmup;
    bool off;
    bool has_off;
};

extern const struct flag detect_section_keys[];

/* Parsed. A zeroed struct has none. */
struct detect_rules {
    struct detect_rule *items;
    size_t count;
    struct tm_arena arena;
};

struct tuning {
    double min_growth_bytes;
    int64_t warmup_ms;
    bool off;
};

/* Borrows nothing. The caller frees *out, also after a failure. */
enum tm_status detect_rules_parse(struct flag_items sections, struct detect_rules *out, struct tm_error *err);
void detect_rules_free(struct detect_rules *rules);

/* Changes *tuning by each rule that matches, in file order. */
enum tm_status detect_rules_apply(const struct detect_rules *rules, enum finding_kind kind, struct tm_slice labels,
                                  struct tuning *tuning, struct tm_error *err);
