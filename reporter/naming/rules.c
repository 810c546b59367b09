#include "reporter/naming/rules.h"

#include <regex.h>
#include <stdlib.h>

enum { MAX_GROUPS = 10 };

struct rule {
    const struct rule_text *text;
    bool compiled[RULE_FIELD_COUNT];
    regex_t patterns[RULE_FIELD_COUNT];
};

struct program_rules {
    size_t count;
    struct rule items[];
};

static enum tm_status compile(const char *pattern, regex_t *out, struct tm_error *err)
{
    /* The C library would take this for the letter d. */
    if (strstr(pattern, "\\d"))
        return tm_fail(err, TM_INVALID, "write [0-9] for \\d in \"%s\": patterns are POSIX regular expressions",
                       pattern);

    int code = regcomp(out, pattern, REG_EXTENDED);
    if (code == 0)
        return TM_OK;
    char cause[128];
    regerror(code, out, cause, sizeof cause);
    return tm_fail(err, TM_INVALID, "\"%s\" is not a POSIX regular expression: %s", pattern, cause);
}

enum tm_status program_rules_check_pattern(const char *pattern, struct tm_error *err)
{
    regex_t compiled;
    TM_TRY(compile(pattern, &compiled, err));
    regfree(&compiled);
    return TM_OK;
}

static enum tm_status compile_rule(struct rule *rule, struct tm_error *err)
{
    bool any = false;
    for (size_t field = 0; field < RULE_FIELD_COUNT; field++) {
        if (rule->text->patterns[field]) {
            TM_TRY(compile(rule->text->patterns[field], &rule->patterns[field], err));
            any = rule->compiled[field] = true;
        }
    }
    return any ? TM_OK : tm_fail(err, TM_INVALID, "give a pattern for exe, cmdline, user or cgroup");
}

enum tm_status program_rules_compile(const struct rule_text *texts, size_t count, struct program_rules **out,
                                     struct tm_error *err)
{
    struct program_rules *rules = calloc(1, sizeof *rules + count * sizeof rules->items[0]);
    if (!rules)
        return tm_fail_memory(err);
    rules->count = count;
    for (size_t i = 0; i < count; i++) {
        rules->items[i].text = &texts[i];
        enum tm_status status = compile_rule(&rules->items[i], err);
        if (status != TM_OK) {
            program_rules_free(rules);
            return tm_wrap(err, status, "[program %s]", texts[i].name);
        }
    }
    *out = rules;
    return TM_OK;
}

void program_rules_free(struct program_rules *rules)
{
    for (size_t i = 0; rules && i < rules->count; i++) {
        for (size_t field = 0; field < RULE_FIELD_COUNT; field++) {
            if (rules->items[i].compiled[field])
                regfree(&rules->items[i].patterns[field]);
        }
    }
    free(rules);
}

bool program_rules_use(const struct program_rules *rules, enum rule_field field)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->items[i].compiled[field])
            return true;
    }
    return false;
}

static bool matches(const struct rule *rule, const char *const fields[RULE_FIELD_COUNT])
{
    for (size_t field = 0; field < RULE_FIELD_COUNT; field++) {
        if (!rule->compiled[field])
            continue;
        regmatch_t match;
        if (regexec(&rule->patterns[field], fields[field], 1, &match, 0) != 0)
            return false;
        if (field == RULE_USER && (match.rm_so != 0 || fields[field][match.rm_eo] != '\0'))
            return false;
    }
    return true;
}

static struct tm_slice group_of(const struct rule *rule, const char *const fields[RULE_FIELD_COUNT], size_t number)
{
    for (size_t field = 0; field < RULE_FIELD_COUNT; field++) {
        if (!rule->compiled[field] || !rule->patterns[field].re_nsub)
            continue;
        regmatch_t groups[MAX_GROUPS];
        if (regexec(&rule->patterns[field], fields[field], MAX_GROUPS, groups, 0) != 0 || groups[number].rm_so < 0)
            break;
        return (struct tm_slice){fields[field] + groups[number].rm_so,
                                 (size_t)(groups[number].rm_eo - groups[number].rm_so)};
    }
    return TM_SLICE("");
}

static struct name expand_version(const struct rule *rule, const char *const fields[RULE_FIELD_COUNT])
{
    char text[sizeof(struct name)];
    size_t len = 0;
    for (const char *at = rule->text->version; *at; at++) {
        struct tm_slice part = {at, 1};
        if (at[0] == '$' && at[1] >= '1' && at[1] <= '9')
            part = group_of(rule, fields, (size_t)(*++at - '0'));
        part = tm_slice_take(&part, sizeof text - len);
        memcpy(text + len, part.ptr, part.len);
        len += part.len;
    }
    return name_of((struct tm_slice){text, len});
}

bool program_rules_apply(const struct program_rules *rules, const char *const fields[RULE_FIELD_COUNT],
                         struct name *program, struct name *version)
{
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (!matches(rule, fields))
            continue;
        *program = name_of(tm_slice_of(rule->text->name));
        if (rule->text->version)
            *version = expand_version(rule, fields);
        return true;
    }
    return false;
}
