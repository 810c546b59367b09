#include "cli/terminal.h"

#include "common/base/printable.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <uniwidth.h>

static bool has_colour(FILE *out)
{
    return isatty(fileno(out)) && tm_slice_of(getenv("NO_COLOR")).len == 0 &&
           !tm_slice_is(tm_slice_of(getenv("TERM")), "dumb");
}

void terminal_write(FILE *out, enum colour colour, struct tm_slice text)
{
    static const int codes[] = {[COLOUR_BOLD] = 1, [COLOUR_RED] = 31, [COLOUR_YELLOW] = 33, [COLOUR_GREEN] = 32};
    bool coloured = colour != COLOUR_NONE && has_colour(out);
    if (coloured)
        fprintf(out, "\033[%dm", codes[colour]);
    while (text.len) {
        struct tm_slice character = tm_take_printable(&text);
        fwrite(character.ptr, 1, character.len, out);
    }
    if (coloured)
        fputs("\033[0m", out);
}

void terminal_line(FILE *out, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        terminal_write(out, COLOUR_NONE, (struct tm_slice){line, (size_t)length});
        free(line);
    }
    fputc('\n', out);
}

void terminal_paragraph(FILE *out, int indent, struct tm_slice text)
{
    struct winsize window = {0};
    bool known = ioctl(fileno(out), TIOCGWINSZ, &window) == 0 && window.ws_col > indent;
    size_t room = known ? (size_t)(window.ws_col - indent) : SIZE_MAX, used = 0;
    fprintf(out, "%*s", indent, "");
    for (struct tm_slice word; (word = tm_slice_take_word(&text)).len;) {
        size_t width = terminal_width(word);
        if (used && used + 1 + width > room) {
            fprintf(out, "\n%*s", indent, "");
            used = 0;
        } else if (used) {
            fputc(' ', out);
            used++;
        }
        terminal_write(out, COLOUR_NONE, word);
        used += width;
    }
    fputc('\n', out);
}

size_t terminal_width(struct tm_slice text)
{
    size_t width = 0;
    while (text.len) {
        struct tm_slice character = tm_take_printable(&text);
        width += (size_t)u8_width((const uint8_t *)character.ptr, character.len, "UTF-8");
    }
    return width;
}

void terminal_progress(const char *what, double share)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (share < 1)
        fprintf(stderr, "%s: %d%%", what, (int)(100 * share));
}

void sparkline_add(struct sparkline *line, double time, double value)
{
    if (!isfinite(value) || !(time >= line->start && time <= line->end))
        return;
    double share = line->end > line->start ? (time - line->start) / (line->end - line->start) : 0;
    size_t cell = (size_t)lround(share * (double)(line->width - 1));
    line->highest[cell] = line->filled[cell] ? fmax(line->highest[cell], value) : value;
    line->filled[cell] = true;
}

struct sparkline_text sparkline_draw(const struct sparkline *line)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < line->width; i++) {
        low = line->filled[i] ? fmin(low, line->highest[i]) : low;
        high = line->filled[i] ? fmax(high, line->highest[i]) : high;
    }
    /* A ripple of under 5% is not blown up to full height. */
    double range = fmax(high - low, fabs(high) / 20);

    struct sparkline_text out = {""};
    char *end = out.text;
    for (size_t i = 0; i < line->width; i++) {
        double share = fmin(fmax((line->highest[i] - low) / range, 0), 1); /* fmax turns 0/0 into 0 */
        end = stpcpy(end, line->filled[i] ? bars[lround(share * 7)] : " ");
    }
    return out;
}

enum tm_status terminal_print_json(FILE *out, struct tm_buffer *json, struct tm_error *err)
{
    tm_buffer_add_char(json, '\n');
    bool failed = json->failed;
    if (!failed)
        fwrite(json->data, 1, json->len, out);
    tm_buffer_free(json);
    return failed ? tm_fail_memory(err) : TM_OK;
}
