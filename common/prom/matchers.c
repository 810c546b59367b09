#include "common/prom/matchers.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/prom/promtext.h"
#include "common/text/regex.h"

/* Dashboards mostly ask for a list of values or for a prefix, and neither needs a regex engine. A list of some
 * thousand hosts would also be more than PCRE2 compiles. */
enum regex_shape {
    SHAPE_LIST,        /* a|b|c */
    SHAPE_PREFIX,      /* a.* */
    SHAPE_LONGER_THAN, /* a.+ */
    SHAPE_GENERAL,
};

struct matcher_regex {
    enum regex_shape shape;
    struct tm_slice *literals; /* the sorted list, or the one prefix */
    size_t literal_count;
    const struct tm_regex *general;
    const struct tm_deadline *deadline;
};

static const char *const op_symbols[] = {
    [MATCH_EQUAL] = "=", [MATCH_NOT_EQUAL] = "!=", [MATCH_REGEX] = "=~", [MATCH_NOT_REGEX] = "!~"};

/* Takes the characters that stand for themselves, and writes them without their escapes at *room, which it moves. */
static struct tm_slice take_literal(struct tm_slice *pattern, char **room)
{
    char *start = *room;
    while (pattern->len) {
        bool escaped = pattern->len > 1 && pattern->ptr[0] == '\\' && ispunct((unsigned char)pattern->ptr[1]);
        if (!escaped && strchr("\\.+*?()|[]{}^$", pattern->ptr[0]))
            break;
        *(*room)++ = pattern->ptr[escaped];
        tm_slice_take(pattern, 1 + escaped);
    }
    return (struct tm_slice){start, (size_t)(*room - start)};
}

static enum regex_shape find_shape(struct tm_slice pattern, char *room, struct matcher_regex *regex)
{
    bool in_group = tm_slice_take_prefix(&pattern, "(?:") || tm_slice_take_prefix(&pattern, "(");
    do
        regex->literals[regex->literal_count++] = take_literal(&pattern, &room);
    while (tm_slice_take_prefix(&pattern, "|"));

    if (tm_slice_is(pattern, in_group ? ")" : ""))
        return SHAPE_LIST;
    if (in_group || regex->literal_count > 1)
        return SHAPE_GENERAL;
    return tm_slice_is(pattern, ".*") ? SHAPE_PREFIX : tm_slice_is(pattern, ".+") ? SHAPE_LONGER_THAN : SHAPE_GENERAL;
}

static enum tm_status compile(struct scanner *scanner, const char *position, struct matcher *matcher)
{
    struct tm_slice pattern = matcher->value;
    size_t bars = 0;
    for (size_t i = 0; i < pattern.len; i++)
        bars += pattern.ptr[i] == '|';
    struct matcher_regex *regex = TM_NEW(scanner->arena, struct matcher_regex, 1);
    char *room = TM_NEW(scanner->arena, char, pattern.len + 1);
    if (!regex || !room || !(regex->literals = TM_NEW(scanner->arena, struct tm_slice, bars + 1)))
        return tm_fail_memory(scanner->err);

    matcher->regex = regex;
    regex->deadline = scanner->deadline;
    regex->shape = tm_utf8_valid(pattern) ? find_shape(pattern, room, regex) : SHAPE_GENERAL;
    if (regex->shape != SHAPE_GENERAL) {
        qsort(regex->literals, regex->literal_count, sizeof *regex->literals, tm_slice_order);
        return TM_OK;
    }
    struct tm_error cause;
    enum tm_status status = tm_regex_compile(pattern, scanner->arena, &regex->general, &cause);
    if (status != TM_OK)
        scanner_report(scanner, position, "%s", cause.message);
    return status;
}

static enum tm_status test_regex(const struct matcher_regex *regex, struct tm_slice value, bool *matches,
                                 struct tm_error *err)
{
    if (regex->shape == SHAPE_GENERAL) {
        TM_TRY(tm_deadline_check(regex->deadline, err));
        return tm_regex_test(regex->general, value, matches, err);
    }
    if (regex->shape == SHAPE_LIST) {
        *matches = bsearch(&value, regex->literals, regex->literal_count, sizeof value, tm_slice_order) != NULL;
        return TM_OK;
    }
    *matches = tm_slice_equal(tm_slice_take(&value, regex->literals[0].len), regex->literals[0]) &&
               (regex->shape == SHAPE_PREFIX || value.len);
    return TM_OK;
}

enum tm_status matcher_test(const struct matcher *matcher, struct tm_slice value, bool *matches, struct tm_error *err)
{
    if (matcher->op == MATCH_EQUAL || matcher->op == MATCH_NOT_EQUAL) {
        *matches = tm_slice_equal(matcher->value, value) == (matcher->op == MATCH_EQUAL);
        return TM_OK;
    }
    TM_TRY(test_regex(matcher->regex, value, matches, err));
    *matches = *matches == (matcher->op == MATCH_REGEX);
    return TM_OK;
}

const struct tm_slice *matcher_values(const struct matcher *matcher, size_t *count)
{
    bool is_list = matcher->op == MATCH_REGEX && matcher->regex->shape == SHAPE_LIST;
    *count = is_list ? matcher->regex->literal_count : matcher->op == MATCH_EQUAL;
    return is_list ? matcher->regex->literals : *count ? &matcher->value : NULL;
}

static bool take_op(struct scanner *scanner, enum matcher_op *op)
{
    /* Backwards, so that "=~" is tried before "=". */
    for (int tried = MATCH_NOT_REGEX; tried >= MATCH_EQUAL; tried--) {
        *op = (enum matcher_op)tried;
        if (scanner_take(scanner, op_symbols[tried]))
            return true;
    }
    return false;
}

static enum tm_status scan_matcher(struct scanner *scanner, struct matcher *matcher)
{
    bool quoted = scanner_at_string(scanner);
    *matcher = (struct matcher){0};
    TM_TRY(scanner_label_name(scanner, &matcher->name));
    if (!take_op(scanner, &matcher->op)) {
        /* A string on its own is the metric's name. */
        *matcher = (struct matcher){.name = TM_SLICE(LABEL_METRIC_NAME), .value = matcher->name};
        return quoted ? TM_OK : scanner_unexpected(scanner, "one of =, !=, =~ and !~");
    }
    const char *position = scanner_position(scanner);
    TM_TRY(scanner_string(scanner, &matcher->value));
    return matcher->op == MATCH_REGEX || matcher->op == MATCH_NOT_REGEX ? compile(scanner, position, matcher) : TM_OK;
}

static enum tm_status scan_braces(struct scanner *scanner, struct matcher *matchers, size_t *count)
{
    bool named = *count > 0;
    while (!scanner_take(scanner, "}")) {
        const char *position = scanner_position(scanner);
        if (*count == SELECTOR_MAX_MATCHERS)
            return scanner_fail(scanner, position, "more than the limit of %d matchers", SELECTOR_MAX_MATCHERS);
        TM_TRY(scan_matcher(scanner, &matchers[*count]));
        if (named && tm_slice_is(matchers[*count].name, LABEL_METRIC_NAME))
            return scanner_fail(scanner, position, "metric name must not be set twice");
        ++*count;
        if (!scanner_take(scanner, ",") && scanner_peek(scanner) != '}')
            return scanner_unexpected(scanner, "\",\" or \"}\"");
    }
    return TM_OK;
}

enum tm_status selector_scan(struct scanner *scanner, struct selector *out)
{
    struct matcher matchers[SELECTOR_MAX_MATCHERS];
    size_t count = 0;
    struct tm_slice metric = scanner_take_name(scanner, true);
    if (metric.len) {
        metric = tm_arena_copy(scanner->arena, metric);
        if (!metric.ptr)
            return tm_fail_memory(scanner->err);
        matchers[count++] = (struct matcher){.name = TM_SLICE(LABEL_METRIC_NAME), .value = metric};
    }
    if (scanner_take(scanner, "{"))
        TM_TRY(scan_braces(scanner, matchers, &count));
    else if (!metric.len)
        return scanner_unexpected(scanner, "a metric name or \"{\"");

    struct matcher *kept = TM_NEW(scanner->arena, struct matcher, count);
    if (!kept)
        return tm_fail_memory(scanner->err);
    *out = (struct selector){memcpy(kept, matchers, count * sizeof *kept), count};
    return TM_OK;
}

enum tm_status selector_parse_until(struct tm_slice text, const struct tm_deadline *deadline, struct tm_arena *arena,
                                    struct selector *out, struct tm_error *err)
{
    struct scanner scanner = {.text = text, .rest = text, .arena = arena, .deadline = deadline, .err = err};
    TM_TRY(selector_scan(&scanner, out));
    return scanner_at_end(&scanner) ? TM_OK : scanner_unexpected(&scanner, "the end of the selector");
}

enum tm_status selector_parse(struct tm_slice text, struct tm_arena *arena, struct selector *out, struct tm_error *err)
{
    return selector_parse_until(text, NULL, arena, out, err);
}

enum tm_status selector_test(struct selector selector, struct tm_slice labels, bool *matches, struct tm_error *err)
{
    *matches = true;
    for (size_t i = 0; i < selector.count && *matches; i++)
        TM_TRY(matcher_test(&selector.matchers[i], labels_get(labels, selector.matchers[i].name), matches, err));
    return TM_OK;
}

struct tm_slice selector_metric(struct selector selector)
{
    for (size_t i = 0; i < selector.count; i++)
        if (selector.matchers[i].op == MATCH_EQUAL && tm_slice_is(selector.matchers[i].name, LABEL_METRIC_NAME))
            return selector.matchers[i].value;
    return TM_SLICE("");
}

enum tm_status selector_check_narrow(struct selector selector, struct tm_error *err)
{
    bool matches_no_labels = false;
    TM_TRY(selector_test(selector, TM_SLICE(""), &matches_no_labels, err));
    if (matches_no_labels)
        return tm_fail(err, TM_INVALID, "a selector must contain at least one non-empty matcher");
    return TM_OK;
}

void selector_write_string(struct tm_buffer *out, struct tm_slice text)
{
    tm_buffer_add_char(out, '"');
    while (text.len) {
        size_t length = tm_utf8_length(text);
        unsigned char first = (unsigned char)text.ptr[0];
        struct tm_slice character = tm_slice_take(&text, TM_MAX(length, 1));
        if (first == '"' || first == '\\')
            tm_buffer_printf(out, "\\%c", first);
        else if (first < ' ' || !length)
            tm_buffer_printf(out, "\\x%02x", first);
        else
            tm_buffer_add_slice(out, character);
    }
    tm_buffer_add_char(out, '"');
}

bool selector_is_regex_special(char c)
{
    static const char special[] = "\\.+*?()|[]{}^$";
    return memchr(special, c, sizeof special - 1) != NULL;
}

void selector_write_alternatives(struct tm_buffer *out, const struct tm_slice *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i)
            tm_buffer_add_char(out, '|');
        for (size_t k = 0; k < texts[i].len; k++) {
            if (selector_is_regex_special(texts[i].ptr[k]))
                tm_buffer_add_char(out, '\\');
            tm_buffer_add_char(out, texts[i].ptr[k]);
        }
    }
}

void selector_write(struct tm_buffer *out, struct selector selector)
{
    tm_buffer_add_char(out, '{');
    for (size_t i = 0; i < selector.count; i++) {
        const struct matcher *matcher = &selector.matchers[i];
        if (i)
            tm_buffer_add_char(out, ',');
        if (promtext_plain_name_length(matcher->name, false) == matcher->name.len)
            tm_buffer_add_slice(out, matcher->name);
        else
            selector_write_string(out, matcher->name);
        tm_buffer_add_text(out, op_symbols[matcher->op]);
        selector_write_string(out, matcher->value);
    }
    tm_buffer_add_char(out, '}');
}

void selector_write_labels(struct tm_buffer *out, struct tm_slice labels)
{
    struct matcher matchers[SELECTOR_MAX_MATCHERS];
    size_t count = 0;
    for (struct label label; count < TM_COUNT(matchers) && labels_next(&labels, &label);)
        matchers[count++] = (struct matcher){.name = label.name, .value = label.value, .op = MATCH_EQUAL};
    selector_write(out, (struct selector){matchers, count});
}
