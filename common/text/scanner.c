#include "common/text/scanner.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/prom/promtext.h"
#include "common/text/utf8.h"

enum { MAX_QUOTED_BYTES = 40 };

const char *scanner_position(struct scanner *scanner)
{
    struct tm_slice *rest = &scanner->rest;
    while (rest->len) {
        if (rest->ptr[0] == '#')
            tm_slice_take_until(rest, '\n');
        else if (isspace((unsigned char)rest->ptr[0]))
            tm_slice_take(rest, 1);
        else
            break;
    }
    return rest->ptr;
}

bool scanner_at_end(struct scanner *scanner)
{
    scanner_position(scanner);
    return scanner->rest.len == 0;
}

char scanner_peek(struct scanner *scanner)
{
    return scanner_at_end(scanner) ? '\0' : scanner->rest.ptr[0];
}

bool scanner_at_string(struct scanner *scanner)
{
    char next = scanner_peek(scanner);
    return next == '"' || next == '\'' || next == '`';
}

bool scanner_take(struct scanner *scanner, const char *symbol)
{
    return !scanner_at_end(scanner) && tm_slice_take_prefix(&scanner->rest, symbol);
}

struct tm_slice scanner_take_name(struct scanner *scanner, bool of_metric)
{
    scanner_position(scanner);
    return tm_slice_take(&scanner->rest, promtext_plain_name_length(scanner->rest, of_metric));
}

bool scanner_take_keyword(struct scanner *scanner, const char *keyword)
{
    scanner_position(scanner);
    struct tm_slice word = {scanner->rest.ptr, TM_MIN(scanner->rest.len, strlen(keyword) + 1)};
    word.len = promtext_plain_name_length(word, true);
    return tm_slice_is_ignoring_case(word, keyword) && tm_slice_take(&scanner->rest, word.len).len;
}

enum tm_status scanner_require(struct scanner *scanner, const char *symbol)
{
    if (scanner_take(scanner, symbol))
        return TM_OK;
    char quoted[16];
    snprintf(quoted, sizeof quoted, "\"%s\"", symbol);
    return scanner_unexpected(scanner, quoted);
}

static bool take_digits(struct tm_slice *rest, size_t count, uint32_t base, uint32_t *out)
{
    static const char digits[] = "0123456789abcdef";
    struct tm_slice taken = tm_slice_take(rest, count);
    *out = 0;
    for (size_t i = 0; i < taken.len; i++) {
        const char *digit = memchr(digits, tolower((unsigned char)taken.ptr[i]), base);
        if (!digit)
            return false;
        *out = *out * base + (uint32_t)(digit - digits);
    }
    return taken.len == count;
}

/* Takes what follows a backslash. Returns the end of what it wrote, or NULL for a bad escape. */
static char *put_escape(char *out, struct tm_slice *rest, char quote)
{
    const char letters[] = {'a', 'b', 'f', 'n', 'r', 't', 'v', '\\', quote};
    const char meanings[] = {'\a', '\b', '\f', '\n', '\r', '\t', '\v', '\\', quote};
    const char *letter = memchr(letters, rest->ptr[0], sizeof letters);
    uint32_t code = 0;
    if (letter) {
        tm_slice_take(rest, 1);
        code = (uint32_t)meanings[letter - letters];
    } else if (tm_slice_take_prefix(rest, "u")) {
        return take_digits(rest, 4, 16, &code) ? tm_utf8_put(out, code) : NULL;
    } else if (tm_slice_take_prefix(rest, "U")) {
        return take_digits(rest, 8, 16, &code) ? tm_utf8_put(out, code) : NULL;
    } else if (tm_slice_take_prefix(rest, "x") ? !take_digits(rest, 2, 16, &code) : !take_digits(rest, 3, 8, &code)) {
        return NULL;
    }
    *out = (char)code;
    return code <= UINT8_MAX ? out + 1 : NULL;
}

/* Takes a string as written, and gives what is between its quotes. */
static bool take_quoted(struct tm_slice *rest, struct tm_slice *inside)
{
    char quote = rest->ptr[0];
    for (size_t at = 1; at < rest->len && (quote == '`' || rest->ptr[at] != '\n'); at++) {
        if (rest->ptr[at] == quote) {
            *inside = (struct tm_slice){rest->ptr + 1, at - 1};
            tm_slice_take(rest, at + 1);
            return true;
        }
        at += quote != '`' && rest->ptr[at] == '\\';
    }
    return false;
}

enum tm_status scanner_string(struct scanner *scanner, struct tm_slice *out)
{
    if (!scanner_at_string(scanner))
        return scanner_unexpected(scanner, "a quoted string");
    const char *opening = scanner->rest.ptr;
    struct tm_slice inside;
    if (!take_quoted(&scanner->rest, &inside))
        return scanner_fail(scanner, opening, "unterminated string, expected a closing %c", *opening);
    if (!tm_utf8_valid(inside))
        return scanner_fail(scanner, opening, "the string is not valid UTF-8");

    /* No escape is shorter than what it stands for. */
    char *start = tm_arena_alloc(scanner->arena, inside.len + 1, 1);
    if (!start)
        return tm_fail_memory(scanner->err);
    char *end = start;
    while (inside.len) {
        const char *next = tm_slice_take(&inside, 1).ptr;
        if (*next != '\\' || *opening == '`')
            *end++ = *next;
        else if (!(end = put_escape(end, &inside, *opening)))
            return scanner_fail(scanner, next, "unknown escape sequence, expected \\\\ for a backslash itself");
    }
    *out = (struct tm_slice){start, (size_t)(end - start)};
    return TM_OK;
}

enum tm_status scanner_label_name(struct scanner *scanner, struct tm_slice *out)
{
    if (scanner_at_string(scanner)) {
        const char *position = scanner->rest.ptr;
        TM_TRY(scanner_string(scanner, out));
        if (!out->len || !tm_utf8_valid(*out))
            return scanner_fail(scanner, position, "invalid name, expected UTF-8 text that is not empty");
        return TM_OK;
    }
    struct tm_slice name = scanner_take_name(scanner, false);
    if (!name.len)
        return scanner_unexpected(scanner, "a label name");
    *out = tm_arena_copy(scanner->arena, name);
    return out->ptr ? TM_OK : tm_fail_memory(scanner->err);
}

void scanner_report(const struct scanner *scanner, const char *position, const char *format, ...)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *at = scanner->text.ptr; at < position; at++) {
        bool continues_character = ((unsigned char)*at & 0xC0) == 0x80;
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + !continues_character;
    }
    struct tm_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    tm_error_set(scanner->err, "%zu:%zu: parse error: %s", line, column, cause.message);
}

void scanner_report_unexpected(struct scanner *scanner, const char *expected)
{
    const char *position = scanner_position(scanner);
    struct tm_slice rest = scanner->rest;
    size_t length = 0;
    while (length < TM_MIN(rest.len, MAX_QUOTED_BYTES) &&
           (isalnum((unsigned char)position[length]) || position[length] == '_'))
        length++;
    if (!length && rest.len && (unsigned char)*position >= ' ')
        length = tm_utf8_length(rest);

    if (!rest.len)
        scanner_report(scanner, position, "unexpected end of input, expected %s", expected);
    else if (scanner_at_string(scanner))
        scanner_report(scanner, position, "unexpected string, expected %s", expected);
    else if (!length)
        scanner_report(scanner, position, "unexpected byte 0x%02x, expected %s", (unsigned char)*position, expected);
    else
        scanner_report(scanner, position, "unexpected \"%.*s\", expected %s", (int)length, position, expected);
}
