/* terminal.h: text for people. Names from hosts and files pass through here, so that they cannot steer the terminal. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <stdio.h>

enum colour { COLOUR_NONE, COLOUR_BOLD, COLOUR_RED, COLOUR_YELLOW, COLOUR_GREEN };

/* Writes text with '?' for what is not printable. Colour is used only on a terminal, without NO_COLOR. */
void terminal_write(FILE *out, enum colour colour, struct tm_slice text);
/* The same for a formatted line, to which it adds the line end. */
void terminal_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Text with an indent. On a terminal it is broken between words to fit. */
void terminal_paragraph(FILE *out, int indent, struct tm_slice text);
/* The columns that terminal_write() fills. */
size_t terminal_width(struct tm_slice text);

/* Rewrites one line of standard error, if that is a terminal. A share of 1 or more wipes it. */
void terminal_progress(const char *what, double share);

enum { SPARKLINE_MAX_WIDTH = 60 };

/* Collects the highest value in each of `width` equal stretches of time. */
struct sparkline {
    double start, end;
    size_t width;
    double highest[SPARKLINE_MAX_WIDTH];
    bool filled[SPARKLINE_MAX_WIDTH];
};

struct sparkline_text {
    char text[3 * SPARKLINE_MAX_WIDTH + 1];
};

void sparkline_add(struct sparkline *line, double time, double value);
/* A stretch without values is blank. */
struct sparkline_text sparkline_draw(const struct sparkline *line);

/* Prints a buffer of JSON as one line, and frees it. */
enum tm_status terminal_print_json(FILE *out, struct tm_buffer *json, struct tm_error *err);
