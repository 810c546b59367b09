/* input.h: the files that commands read, where "-" is standard input. */
#pragma once

#include "analysis/formats/formats.h"
#include "analysis/formats/maps.h"
#include "common/base/buffer.h"
#include "common/flags/flags.h"

/* The rows for a config struct with a member `struct format_options reading`. The choices follow their enums. */
/* clang-format off */
#define FORMAT_FLAGS(config)                                                                                           \
    {.name = "time-column", .type = FLAG_TEXT, .offset = offsetof(config, reading.time_column), .value_name = "COLUMN", \
     .help = "The table's column of times, by name or by number from 1."},                                             \
    {.name = "value-column", .type = FLAG_TEXT, .offset = offsetof(config, reading.value_column),                      \
     .value_name = "COLUMN", .help = "The column or label of sizes, by name or by number from 1."},                    \
    {.name = "where", .type = FLAG_TEXT, .offset = offsetof(config, reading.where), .value_name = "COLUMN=TEXT",       \
     .check = input_check_where, .help = "Read only the rows that have this text in this column."},                    \
    {.name = "time-unit", .type = FLAG_TEXT, .offset = offsetof(config, reading.time_unit), .value_name = "UNIT",      \
     .check = input_check_time_unit,                                                                                   \
     .help = "What the times count: ns, us, ms, s, min, h, d, or serial for a spreadsheet's dates."},                  \
    {.name = "unit", .type = FLAG_TEXT, .offset = offsetof(config, reading.unit), .value_name = "UNIT",                \
     .check = input_check_unit, .help = "What the sizes count, such as B, KiB or MB, if the file does not say."},      \
    {.name = "decimal", .type = FLAG_CHOICE, .offset = offsetof(config, reading.decimal), .fallback = "auto",          \
     .choices = "auto|point|comma", .help = "The decimal mark in numbers such as 1,234."},                             \
    {.name = "date-order", .type = FLAG_CHOICE, .offset = offsetof(config, reading.date_order), .fallback = "auto",    \
     .choices = "auto|dmy|mdy|ymd", .help = "What comes first in dates such as 03/04/2025 or 25-04-03."},             \
    {.name = "step", .type = FLAG_DURATION, .offset = offsetof(config, reading.step_ms),                               \
     .help = "The time between samples, for a file without times."}
/* clang-format on */

enum tm_status input_check_where(const char *value, struct tm_error *err);
enum tm_status input_check_time_unit(const char *value, struct tm_error *err);
enum tm_status input_check_unit(const char *value, struct tm_error *err);

/* For messages. */
const char *input_name(const char *path);
/* The whole file as UTF-8 with LF line ends. The caller frees the buffer either way. */
enum tm_status input_read(const char *path, struct tm_buffer *out, struct tm_error *err);

/* A memory map, unless it is one of many in a log. */
bool input_is_map(struct tm_slice text);

/* These read and parse, and name the file in their messages. */
enum tm_status input_read_recordings(const char *path, const struct format_options *options, struct recording_set *out,
                                     struct tm_error *err);
enum tm_status input_read_maps(const char *path, struct maps *out, struct tm_error *err);
