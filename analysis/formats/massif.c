/*  massif.out                                      ms_print
 *
 *  time=995                                         12    995    1,821,832    1,765,032    56,800    0
 *  mem_heap_B=1765032 ...                          96.88% (1,765,032B) (heap allocation functions)
 *  heap_tree=detailed                              ->38.96% (709,800B) 0x1091B0: new_record (heap.c:9)
 *  n1: 1765032 (heap allocation functions)         | ->38.96% (709,800B) 0x109290: main (heap.c:17)
 *   n1: 709800 0x1091B0: new_record (heap.c:9)
 *    n0: 709800 0x109290: main (heap.c:17)         A frame's callers follow it, the largest first.
 *
 * Stacks are left out of the sizes: what recursion takes, it gives back. */
#include "analysis/formats/massif.h"

#include "common/base/buffer.h"
#include "common/text/number.h"
#include "common/text/proc_names.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

struct massif_reader {
    struct recording *out;
    struct recording_source source;
    bool in_seconds; /* heaptrack's times, which have a fraction */
    int64_t time;
    double bytes;
    bool in_table; /* ms_print's rows begin after their header */

    struct tm_buffer site; /* the name of the call site being read; empty between sites */
    double site_bytes;
    size_t wanted_depth; /* of its next caller, while no frame has named a source line; else 0 */
};

static bool take_count(struct tm_slice *rest, uint64_t *out)
{
    uint64_t group;
    if (!tm_slice_take_u64(rest, out))
        return false;
    while (tm_slice_take_prefix(rest, ",")) {
        size_t before = rest->len;
        if (*out > UINT64_MAX / 2000 || !tm_slice_take_u64(rest, &group) || before - rest->len != 3)
            return false;
        *out = *out * 1000 + group;
    }
    return (double)*out < RECORDING_MAX_TIME;
}

static bool parse_count(struct tm_slice text, uint64_t *out)
{
    return take_count(&text, out) && text.len == 0;
}

/* "n time(ms) total(B) ...". With tabs it has been through a spreadsheet, and is a table like any other. */
static bool is_table_header(struct tm_slice line, struct tm_slice *unit)
{
    if (tm_slice_contains(line, "\t") || !tm_slice_is(tm_slice_take_word(&line), "n"))
        return false;
    struct tm_slice time = tm_slice_take_word(&line);
    if (!tm_slice_take_prefix(&time, "time("))
        return false;
    *unit = tm_slice_take_until(&time, ')');
    return tm_slice_is(tm_slice_take_word(&line), "total(B)");
}

static const char *format_of(struct tm_slice text)
{
    struct tm_slice line, unit;
    while (tm_slice_take_line(&text, &line)) {
        if (tm_slice_starts_with(tm_slice_trim(line), "time_unit:") || tm_slice_starts_with(line, "mem_heap_B="))
            return "massif";
        if (is_table_header(line, &unit))
            return "ms_print";
    }
    return NULL;
}

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return format_of(head) != NULL;
}

static enum tm_status set_unit(struct massif_reader *reader, struct tm_slice unit, struct tm_error *err)
{
    reader->in_seconds = tm_slice_is(unit, "s");
    if (tm_slice_is(unit, "ms") || reader->in_seconds)
        reader->source.axis = AXIS_ELAPSED_MS;
    else if (tm_slice_is(unit, "i"))
        reader->source.axis = AXIS_INSTRUCTIONS;
    else if (tm_slice_is(unit, "B"))
        reader->source.axis = AXIS_ALLOCATED_BYTES;
    else
        return tm_fail(err, TM_INVALID, "the time unit \"%.*s\" is none of massif's ms, s, i and B",
                       TM_SLICE_ARG(unit));
    reader->in_table = true;
    return TM_OK;
}

static void set_program(struct massif_reader *reader, struct tm_slice command)
{
    struct tm_slice name = proc_path_basename(tm_slice_take_word(&command));
    (void)snprintf(reader->out->program, sizeof reader->out->program, "%.*s", TM_SLICE_ARG(name));
}

static enum tm_status end_site(struct massif_reader *reader, struct tm_error *err)
{
    struct tm_slice name = tm_buffer_slice(&reader->site);
    if (reader->site.failed)
        return tm_fail_memory(err);
    reader->site.len = reader->wanted_depth = 0;
    return name.len ? recording_add_site(reader->out, name, reader->time, reader->site_bytes, err) : TM_OK;
}

/* "main (heap.c:17)", unlike "malloc (in /lib/libc.so.6)". */
static bool names_source_line(struct tm_slice frame)
{
    return tm_slice_ends_with(frame, ")") && frame.len > 2 && isdigit((unsigned char)frame.ptr[frame.len - 2]) &&
           !tm_slice_contains(frame, "(in ");
}

/* A site is named by the frame that allocates. If that has no source line, as in a library, the first caller that has
 * one follows it: that is the line to look at. */
static enum tm_status add_frame(struct massif_reader *reader, size_t depth, double bytes, struct tm_slice frame,
                                struct tm_error *err)
{
    frame = tm_slice_trim(frame);
    bool has_address = tm_slice_starts_with(frame, "0x"); /* else the sum of those below the threshold */
    struct tm_slice address = tm_slice_take_until(&frame, ':');
    frame = tm_slice_trim(frame);
    if (depth == 1) {
        TM_TRY(end_site(reader, err));
        if (!has_address)
            return TM_OK;
        bool nameless = tm_slice_take_prefix(&frame, "???");
        tm_buffer_add_slice(&reader->site, nameless ? address : TM_SLICE(""));
        if (tm_slice_contains(frame, "(in /")) {
            tm_buffer_add(&reader->site, frame.ptr,
                          (size_t)((char *)memmem(frame.ptr, frame.len, "(in /", 5) - frame.ptr));
            tm_buffer_printf(&reader->site, "(in %.*s", TM_SLICE_ARG(proc_path_basename(frame)));
        } else {
            tm_buffer_add_slice(&reader->site, frame);
        }
        reader->site_bytes = bytes;
    } else if (depth != reader->wanted_depth || !has_address) {
        return TM_OK;
    } else if (names_source_line(frame)) {
        tm_buffer_printf(&reader->site, " from %.*s", TM_SLICE_ARG(frame));
    }
    reader->wanted_depth = names_source_line(frame) ? 0 : depth + 1;
    return TM_OK;
}

static enum tm_status set_time(struct massif_reader *reader, uint64_t time, struct tm_error *err)
{
    TM_TRY(end_site(reader, err));
    if ((int64_t)time < reader->time)
        return tm_fail(err, TM_INVALID, "time runs backwards; is this the output of several runs?");
    reader->time = (int64_t)time;
    reader->bytes = 0;
    return TM_OK;
}

static enum tm_status read_field(struct massif_reader *reader, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice name = tm_slice_take_until(&line, '=');
    uint64_t number;
    double seconds;
    if (!reader->in_table)
        return tm_fail(err, TM_INVALID, "there is a snapshot, but no time_unit line");
    if (reader->in_seconds && tm_slice_is(name, "time") && tm_parse_double(line, &seconds) && seconds >= 0 &&
        seconds < 1e12)
        return set_time(reader, (uint64_t)llround(seconds * 1000), err);
    if (!parse_count(line, &number))
        return tm_fail(err, TM_INVALID, "%.*s is not followed by a whole number", TM_SLICE_ARG(name));
    if (tm_slice_is(name, "time"))
        return set_time(reader, number, err);
    if (!tm_slice_is(name, "mem_stacks_B"))
        reader->bytes += (double)number;
    return TM_OK;
}

static enum tm_status read_massif_line(struct massif_reader *reader, struct tm_slice whole, struct tm_error *err)
{
    struct tm_slice line = tm_slice_trim(whole);
    size_t depth = line.len ? (size_t)(line.ptr - whole.ptr) : 0;
    uint64_t children, bytes;
    if (tm_slice_starts_with(line, "time=") || tm_slice_starts_with(line, "mem_"))
        return read_field(reader, line, err);
    if (tm_slice_starts_with(line, "heap_tree=")) /* the last field, so a snapshot that was cut short is left out */
        return recording_add(reader->out, reader->time, reader->bytes, err);
    if (tm_slice_take_prefix(&line, "cmd:"))
        set_program(reader, line);
    else if (depth && tm_slice_take_prefix(&line, "n") && tm_slice_take_u64(&line, &children) &&
             tm_slice_take_prefix(&line, ": ") && take_count(&line, &bytes))
        return add_frame(reader, depth, (double)bytes, line, err);
    return TM_OK;
}

static enum tm_status read_printed_row(struct massif_reader *reader, struct tm_slice line, struct tm_error *err)
{
    uint64_t number, time, bytes;
    if (!parse_count(tm_slice_take_word(&line), &number))
        return TM_OK;
    if (!parse_count(tm_slice_take_word(&line), &time) || !parse_count(tm_slice_take_word(&line), &bytes))
        return tm_fail(err, TM_INVALID, "expected a snapshot's number, time and total");
    uint64_t useful, extra;
    if (parse_count(tm_slice_take_word(&line), &useful) && parse_count(tm_slice_take_word(&line), &extra))
        bytes = useful + extra;
    TM_TRY(set_time(reader, time, err));
    return recording_add(reader->out, reader->time, (double)bytes, err);
}

static enum tm_status read_printed_line(struct massif_reader *reader, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice unit;
    uint64_t bytes;
    if (is_table_header(line, &unit))
        return set_unit(reader, unit, err);
    if (tm_slice_take_prefix(&line, "Command:"))
        set_program(reader, line);
    if (!reader->in_table)
        return TM_OK;

    size_t indent = 0;
    while (tm_slice_take_prefix(&line, " ") || tm_slice_take_prefix(&line, "|"))
        indent++;
    if (!tm_slice_take_prefix(&line, "->"))
        return read_printed_row(reader, line, err);
    tm_slice_take_until(&line, '(');
    if (!take_count(&line, &bytes) || !tm_slice_take_prefix(&line, "B)"))
        return TM_OK;
    return add_frame(reader, indent / 2 + 1, (double)bytes, line, err);
}

/* Heaptrack states it after the last snapshot. */
static enum tm_status find_unit(struct massif_reader *reader, struct tm_slice text, struct tm_error *err)
{
    for (struct tm_slice line; tm_slice_take_line(&text, &line);) {
        line = tm_slice_trim(line);
        if (tm_slice_take_prefix(&line, "time_unit:"))
            return set_unit(reader, tm_slice_trim(line), err);
    }
    return TM_OK;
}

static enum tm_status read_text(struct tm_slice text, const struct format_options *options, struct recording_set *out,
                                struct tm_error *err)
{
    (void)options;
    struct massif_reader reader = {
        .source = {.format = format_of(text), .measure = "the heap and its overhead", .ran_to_exit = true}};
    bool printed = tm_slice_is(tm_slice_of(reader.source.format), "ms_print");
    TM_TRY(recording_set_get(out, TM_SLICE(""), TM_SLICE(""), &reader.out, err));

    struct tm_slice line;
    enum tm_status status = printed ? TM_OK : find_unit(&reader, text, err);
    for (size_t number = 1; status == TM_OK && tm_slice_take_line(&text, &line); number++) {
        status = printed ? read_printed_line(&reader, line, err) : read_massif_line(&reader, line, err);
        if (status != TM_OK)
            tm_error_prepend(err, "line %zu", number);
    }
    if (status == TM_OK)
        status = end_site(&reader, err);
    tm_buffer_free(&reader.site);
    if (status == TM_OK && reader.out->count == 0)
        return tm_fail(err, TM_INVALID, "there are no snapshots");
    return status == TM_OK ? recording_set_finish(out, &reader.source, err) : status;
}

const struct format massif_format = {.name = "massif", .recognises = recognises, .read = read_text};
