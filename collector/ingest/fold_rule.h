/* fold_rule.h: one --fold rule, such as sum without (slot) (slot_memory_bytes). */
#pragma once

#include "common/prom/matchers.h"

enum fold_operation { FOLD_SUM, FOLD_MIN, FOLD_MAX, FOLD_AVG, FOLD_COUNT };

struct fold_rule {
    enum fold_operation operation;
    bool without; /* the names are dropped; otherwise they are what is kept */
    struct tm_slice *names;
    size_t name_count;
    struct selector selector;
};

/* *out lives in the arena. As in PromQL, the grouping may also follow the selector, or be left out. */
enum tm_status fold_rule_parse(const char *text, struct tm_arena *arena, struct fold_rule *out, struct tm_error *err);
/* Appends the packed labels of the aggregate that a member belongs to. The metric name always stays. */
void fold_rule_group(const struct fold_rule *rule, struct tm_slice member, struct tm_buffer *packed);
