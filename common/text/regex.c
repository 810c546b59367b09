#include "common/text/regex.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MAX_HEAP_KIB = 16 * 1024, MAX_GROUP_NAME_BYTES = 128 };

struct tm_regex {
    struct tm_slice pattern;
    const pcre2_code *code;
};

static void *allocate(size_t bytes, void *arena)
{
    return tm_arena_alloc(arena, bytes, 1);
}

static void leave_to_arena(void *memory, void *arena)
{
    (void)memory;
    (void)arena;
}

/* What PCRE2 would take and RE2 does not: a query must mean the same here and on any other engine. */
static const char *perl_only_group(struct tm_slice pattern)
{
    static const char *const openings[] = {"(?=", "(?!", "(?<=", "(?<!", "(?>", "(?(", "(?R", "(?&", "(?|", "(*"};
    for (bool in_class = false; pattern.len;) {
        for (size_t i = 0; pattern.ptr[0] == '(' && !in_class && i < TM_COUNT(openings); i++)
            if (tm_slice_starts_with(pattern, openings[i]))
                return openings[i];
        if (tm_slice_take_prefix(&pattern, "\\Q")) {
            while (pattern.len && !tm_slice_take_prefix(&pattern, "\\E"))
                tm_slice_take(&pattern, 1);
            continue;
        }
        char c = tm_slice_take(&pattern, 1).ptr[0];
        if (c == '\\')
            tm_slice_take(&pattern, 1);
        else if (c == '[' || c == ']')
            in_class = c == '[';
    }
    return NULL;
}

enum tm_status tm_regex_compile(struct tm_slice pattern, struct tm_arena *arena, const struct tm_regex **out,
                                struct tm_error *err)
{
    const char *opening = perl_only_group(pattern);
    if (opening)
        return tm_fail(err, TM_INVALID, "invalid regular expression: \"%s\" is not RE2 syntax", opening);

    struct tm_regex *regex = TM_NEW(arena, struct tm_regex, 1);
    pcre2_general_context *memory = pcre2_general_context_create(allocate, leave_to_arena, arena);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    if (!regex || !context || !(regex->pattern = tm_arena_copy(arena, pattern)).ptr)
        return tm_fail_memory(err);

    uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_UTF |
                       PCRE2_NEVER_BACKSLASH_C | PCRE2_NEVER_UCP;
    int fault = 0;
    size_t offset = 0;
    regex->code = pcre2_compile((PCRE2_SPTR)regex->pattern.ptr, pattern.len, options, &fault, &offset, context);
    if (!regex->code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(fault, cause, sizeof cause);
        return tm_fail(err, TM_INVALID, "invalid regular expression: %s, at offset %zu", (char *)cause, offset);
    }
    uint32_t back_references = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_BACKREFMAX, &back_references);
    if (back_references)
        return tm_fail(err, TM_INVALID, "invalid regular expression: back references are not RE2 syntax");
    *out = regex;
    return TM_OK;
}

/* One step may run over the whole text, so a long text gets fewer, though always enough for a few passes. */
static uint32_t step_limit(size_t length)
{
    size_t affordable = ((size_t)1 << 30) / (length + 1);
    return (uint32_t)TM_MIN(TM_MAX(affordable, 4 * length), TM_REGEX_MAX_STEPS);
}

static enum tm_status match(const struct tm_regex *regex, struct tm_slice text, pcre2_match_data *groups, bool *matches,
                            struct tm_error *err)
{
    pcre2_match_context *limits = groups ? pcre2_match_context_create(NULL) : NULL;
    if (!limits)
        return tm_fail_memory(err);
    pcre2_set_match_limit(limits, step_limit(text.len));
    pcre2_set_heap_limit(limits, MAX_HEAP_KIB);
    int outcome = pcre2_match(regex->code, (PCRE2_SPTR)(text.len ? text.ptr : ""), text.len, 0, 0, groups, limits);
    pcre2_match_context_free(limits);

    *matches = outcome >= 0;
    if (outcome == PCRE2_ERROR_NOMEMORY)
        return tm_fail_memory(err);
    if (outcome == PCRE2_ERROR_MATCHLIMIT || outcome == PCRE2_ERROR_HEAPLIMIT || outcome == PCRE2_ERROR_DEPTHLIMIT)
        return tm_fail(err, TM_LIMIT, "a regular expression passed the limit of %u steps on one value: %s",
                       step_limit(text.len), regex->pattern.ptr);
    return TM_OK;
}

enum tm_status tm_regex_test(const struct tm_regex *regex, struct tm_slice text, bool *matches, struct tm_error *err)
{
    pcre2_match_data *groups = pcre2_match_data_create(1, NULL);
    enum tm_status status = match(regex, text, groups, matches, err);
    pcre2_match_data_free(groups);
    return status;
}

/* Takes the 1, {1}, name or {name} that follows a dollar sign. */
static bool take_reference(struct tm_slice *template, struct tm_slice *name)
{
    struct tm_slice rest = *template;
    bool braced = tm_slice_take_prefix(&rest, "{");
    size_t length = 0;
    while (length < rest.len && (isalnum((unsigned char)rest.ptr[length]) || rest.ptr[length] == '_'))
        length++;
    *name = tm_slice_take(&rest, length);
    if (!length || (braced && !tm_slice_take_prefix(&rest, "}")))
        return false;
    *template = rest;
    return true;
}

/* Empty for a group that is unknown or took no part. */
static struct tm_slice group_text(const struct tm_regex *regex, struct tm_slice text, pcre2_match_data *groups,
                                  struct tm_slice name)
{
    uint64_t number = 0;
    struct tm_slice digits = name;
    if (!tm_slice_take_u64(&digits, &number) || digits.len || (name.len > 1 && name.ptr[0] == '0')) {
        PCRE2_UCHAR terminated[MAX_GROUP_NAME_BYTES + 1] = {0};
        memcpy(terminated, name.ptr, TM_MIN(name.len, MAX_GROUP_NAME_BYTES));
        int found = pcre2_substring_number_from_name(regex->code, terminated);
        number = found > 0 ? (uint64_t)found : UINT64_MAX;
    }
    const size_t *ends = pcre2_get_ovector_pointer(groups);
    if (number >= pcre2_get_ovector_count(groups) || ends[2 * number] >= ends[2 * number + 1])
        return TM_SLICE("");
    return (struct tm_slice){text.ptr + ends[2 * number], ends[2 * number + 1] - ends[2 * number]};
}

enum tm_status tm_regex_expand(const struct tm_regex *regex, struct tm_slice text, struct tm_slice template,
                               size_t max_bytes, bool *matches, struct tm_buffer *out, struct tm_error *err)
{
    uint32_t group_count = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &group_count);
    pcre2_match_data *groups = pcre2_match_data_create(group_count + 1, NULL);
    enum tm_status status = match(regex, text, groups, matches, err);
    while (status == TM_OK && *matches && template.len && out->len <= max_bytes) {
        struct tm_slice piece = tm_slice_take(&template, 1);
        struct tm_slice name;
        if (piece.ptr[0] == '$' && !tm_slice_take_prefix(&template, "$") && take_reference(&template, &name))
            piece = group_text(regex, text, groups, name);
        tm_buffer_add_slice(out, piece);
    }
    pcre2_match_data_free(groups);
    return status == TM_OK && out->failed ? tm_fail_memory(err) : status;
}
