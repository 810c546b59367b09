/* rules.h: the [program NAME] sections of the config. Patterns are POSIX extended regular expressions, which the C
 * library has: PCRE2 would cost every reporter its pages. */
#pragma once

#include "common/base/error.h"
#include "reporter/naming/name.h"

enum rule_field { RULE_EXE, RULE_CMDLINE, RULE_CGROUP, RULE_USER, RULE_FIELD_COUNT };

/* A rule as it is written. All of its patterns must match. */
struct rule_text {
    const char *name;
    const char *patterns[RULE_FIELD_COUNT]; /* NULL matches anything */
    const char *version;                    /* may be NULL; $1 to $9 are groups of the first pattern that has any */
};

struct program_rules;

enum tm_status program_rules_check_pattern(const char *pattern, struct tm_error *err);

/* Borrows the texts. */
enum tm_status program_rules_compile(const struct rule_text *texts, size_t count, struct program_rules **out,
                                     struct tm_error *err);
void program_rules_free(struct program_rules *rules); /* Accepts NULL. */

bool program_rules_use(const struct program_rules *rules, enum rule_field field);
/* The first rule that matches sets *program, and *version if it gives one. A user must match whole.
 * False if none matches. */
bool program_rules_apply(const struct program_rules *rules, const char *const fields[RULE_FIELD_COUNT],
                         struct name *program, struct name *version);
