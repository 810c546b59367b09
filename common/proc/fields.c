#include "common/proc/fields.h"

static uint64_t take_amount(struct tm_slice *rest)
{
    uint64_t value = 0;
    tm_slice_skip_blanks(rest);
    if (!tm_slice_take_u64(rest, &value))
        return PROC_ABSENT;
    return tm_slice_take_prefix(rest, " kB") ? proc_multiply(value, 1024) : value;
}

static bool take_name(struct tm_slice *line, const char *name)
{
    if (!line->len || line->ptr[0] != name[0])
        return false;
    struct tm_slice rest = *line;
    if (!tm_slice_take_prefix(&rest, name) || !(tm_slice_take_prefix(&rest, ":") || tm_slice_take_prefix(&rest, " ")))
        return false;
    *line = rest;
    return true;
}

void proc_parse_fields(struct tm_slice text, const char *const *names, size_t count, uint64_t *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = PROC_ABSENT;

    size_t missing = count;
    for (struct tm_slice line; missing && tm_slice_take_line(&text, &line);) {
        for (size_t i = 0; i < count; i++) {
            if (values[i] == PROC_ABSENT && take_name(&line, names[i])) {
                values[i] = take_amount(&line);
                missing -= values[i] != PROC_ABSENT;
                break;
            }
        }
    }
}

uint64_t proc_parse_field(struct tm_slice text, const char *name)
{
    uint64_t value = PROC_ABSENT;
    proc_parse_fields(text, &name, 1, &value);
    return value;
}

uint64_t proc_parse_number(struct tm_slice text)
{
    return take_amount(&text);
}

bool proc_words_have(const char *words, struct tm_slice word)
{
    for (struct tm_slice rest = tm_slice_of(words); rest.len;) {
        if (tm_slice_equal(tm_slice_take_until(&rest, ' '), word))
            return true;
    }
    return false;
}
