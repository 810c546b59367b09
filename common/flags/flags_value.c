/* Finds a flag's row, and turns its text into the field that the row names. */
#include "common/flags/flags_internal.h"

#include "common/base/arena.h"
#include "common/text/number.h"
#include "common/text/units.h"

#include <ctype.h>
#include <math.h>

bool flag_name_is(struct tm_slice written, const char *name)
{
    if (written.len != strlen(name))
        return false;
    for (size_t i = 0; i < written.len; i++) {
        int letter = written.ptr[i] == '_' ? '-' : tolower((unsigned char)written.ptr[i]);
        if (letter != (name[i] == '_' ? '-' : name[i]))
            return false;
    }
    return true;
}

const struct flag *flag_find(const struct flag *table, struct tm_slice name)
{
    for (const struct flag *flag = table; flag && flag->name; flag++)
        if (flag_name_is(name, flag->name))
            return flag;
    return NULL;
}

const struct flag *flag_find_anywhere(const struct flag_command *program, struct tm_slice name)
{
    const struct flag *flag = flag_find(program->flags, name);
    for (size_t i = 0; !flag && program->commands && program->commands[i]; i++)
        flag = flag_find(program->commands[i]->flags, name);
    return flag;
}

void *flag_array_grow(void *items, size_t count, size_t item_size, struct tm_arena *memory)
{
    /* The capacity is not stored: an array is full whenever its count is a power of two. */
    if (count & (count - 1))
        return items;
    void *grown = tm_arena_alloc(memory, count ? 2 * count : 1, item_size);
    if (grown && count)
        memcpy(grown, items, count * item_size);
    return grown;
}

static enum tm_status parse_switch(struct tm_slice text, bool *out, struct tm_error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < TM_COUNT(words); i++) {
        if (tm_slice_is_ignoring_case(text, words[i])) {
            *out = i % 2;
            return TM_OK;
        }
    }
    return tm_fail(err, TM_INVALID, "\"%.*s\" is neither true nor false", TM_SLICE_ARG(text));
}

static enum tm_status parse_choice(const char *choices, struct tm_slice text, int *out, struct tm_error *err)
{
    struct tm_slice rest = tm_slice_of(choices);
    for (int index = 0; rest.len; index++) {
        struct tm_slice choice = tm_slice_take_until(&rest, '|');
        if (tm_slice_equal_ignoring_case(choice, text)) {
            *out = index;
            return TM_OK;
        }
    }
    return tm_fail(err, TM_INVALID, "\"%.*s\" is not one of %s", TM_SLICE_ARG(text), choices);
}

union flag_amount {
    uint64_t whole;
    int64_t duration_ms;
    double number;
};

/* *size is for comparing with the row's bounds. */
static enum tm_status parse_quantity(enum flag_type type, struct tm_slice text, union flag_amount *out, double *size,
                                     struct tm_error *err)
{
    struct tm_slice rest = text;
    switch (type) {
    case FLAG_DURATION:
        TM_TRY(tm_parse_duration(text, &out->duration_ms, err));
        *size = (double)out->duration_ms;
        return TM_OK;
    case FLAG_NUMBER:
        if (!tm_parse_double(text, &out->number) || !isfinite(out->number))
            return tm_fail(err, TM_INVALID, "\"%.*s\" is not a number", TM_SLICE_ARG(text));
        *size = out->number;
        return TM_OK;
    case FLAG_SIZE:
        TM_TRY(tm_parse_size(text, &out->whole, err));
        break;
    default:
        if (!tm_slice_take_u64(&rest, &out->whole) || rest.len || out->whole > INT64_MAX)
            return tm_fail(err, TM_INVALID, "\"%.*s\" is not a whole number from 0 up, in plain digits",
                           TM_SLICE_ARG(text));
    }
    *size = (double)out->whole;
    return TM_OK;
}

static enum tm_status set_quantity(const struct flag *flag, void *field, struct tm_slice text, struct tm_error *err)
{
    union flag_amount value = {0};
    union flag_amount unused = {0};
    double size = 0;
    double least = -INFINITY;
    double most = INFINITY;
    TM_TRY(parse_quantity(flag->type, text, &value, &size, err));
    if (flag->minimum)
        TM_TRY(parse_quantity(flag->type, tm_slice_of(flag->minimum), &unused, &least, err));
    if (flag->maximum)
        TM_TRY(parse_quantity(flag->type, tm_slice_of(flag->maximum), &unused, &most, err));
    if (size < least)
        return tm_fail(err, TM_INVALID, "%.*s is too small: the least is %s", TM_SLICE_ARG(text), flag->minimum);
    if (size > most)
        return tm_fail(err, TM_INVALID, "%.*s is too large: the most is %s", TM_SLICE_ARG(text), flag->maximum);
    memcpy(field, &value, sizeof value);
    return TM_OK;
}

/* A URL can hold a secret, so the message does not quote it. */
static enum tm_status check_url(const char *url, struct tm_error *err)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return tm_fail(err, TM_INVALID, "the URL must begin with http:// or https://");
    if (strcspn(strchr(url, ':') + 3, "/?#:") == 0)
        return tm_fail(err, TM_INVALID, "the URL has no host");
    if (url[strcspn(url, " \t\r\n")])
        return tm_fail(err, TM_INVALID, "the URL holds white space");
    return TM_OK;
}

/* Empty text unsets the flag, so that the command line can undo the file. */
static enum tm_status set_text(const struct flag *flag, void *field, const char *text, struct tm_arena *memory,
                               struct tm_error *err)
{
    if (!*text && flag->fallback)
        return tm_fail(err, TM_INVALID, "the value is empty");
    if (*text && flag->type == FLAG_URL)
        TM_TRY(check_url(text, err));
    if (!flag->repeatable) {
        *(const char **)field = *text ? text : NULL;
    } else if (*text) {
        struct flag_list *list = field;
        const char **items = flag_array_grow((void *)list->items, list->count, sizeof *items, memory);
        if (!items)
            return tm_fail_memory(err);
        items[list->count++] = text;
        list->items = items;
    }
    return TM_OK;
}

static enum tm_status set_field(const struct flag *flag, void *config, struct tm_slice value, struct tm_arena *memory,
                                struct tm_error *err)
{
    void *field = (char *)config + flag->offset;
    const char *text = tm_arena_copy(memory, value).ptr;
    if (!text)
        return tm_fail_memory(err);
    if (flag->check && *text)
        TM_TRY(flag->check(text, err));

    switch (flag->type) {
    case FLAG_SWITCH:
        return parse_switch(tm_slice_trim(value), field, err);
    case FLAG_CHOICE:
        return parse_choice(flag->choices, tm_slice_trim(value), field, err);
    case FLAG_TEXT:
    case FLAG_PATH:
    case FLAG_URL:
        return set_text(flag, field, text, memory, err);
    default:
        return set_quantity(flag, field, tm_slice_trim(value), err);
    }
}

enum tm_status flag_set(const struct flag *flag, void *config, struct tm_slice value, struct tm_arena *memory,
                        struct tm_error *err)
{
    if (flag->given_offset)
        *(bool *)((char *)config + flag->given_offset) = true;
    return set_field(flag, config, value, memory, err);
}

enum tm_status flag_set_fallbacks(const struct flag *table, void *config, struct tm_arena *memory, struct tm_error *err)
{
    for (const struct flag *flag = table; flag && flag->name; flag++)
        if (flag->fallback && !flag->repeatable)
            TM_TRY(set_field(flag, config, tm_slice_of(flag->fallback), memory, err));
    return TM_OK;
}
