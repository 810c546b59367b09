/*  pmap      0000564667599000      8K rw--- condor_shadow
 *  pmap -x   0000564667599000       8       8       8 rw--- condor_shadow
 *  pmap -d   0000564667599000       8 rw--- 0000000000562000 0fe:00000 condor_shadow
 *  pmap -X       564667599000 rw-p 00562000  fe:00 10971591     8     8 ... condor_shadow
 *  smaps     564667599000-56466759b000 rw-p 00562000 fe:00 10971591   /usr/sbin/condor_shadow
 *
 * People cut the addresses, and other columns, off what they paste. */
#include "analysis/formats/maps.h"

#include "analysis/formats/characters.h"
#include "common/base/buffer.h"
#include "common/text/proc_names.h"

#include <stdlib.h>

struct maps_reader {
    struct maps *out;
    size_t current;              /* the mapping that smaps is describing, or TM_MAP_NONE */
    struct tm_slice wide_header; /* pmap -X's column names after "Perm" */
    struct maps_sizes stated;    /* in a line of totals */
    bool in_process;             /* a "PID: command" line has passed */
};

static bool is_mode(struct tm_slice word)
{
    return (word.len == 4 || word.len == 5) && is_one_of(word.ptr[0], "r-") && is_one_of(word.ptr[1], "w-") &&
           is_one_of(word.ptr[2], "x-") && is_one_of(word.ptr[3], "ps-");
}

static bool is_writable_private(struct tm_slice mode)
{
    return mode.ptr[1] == 'w' && mode.ptr[3] != 's';
}

static bool is_address(struct tm_slice word)
{
    uint64_t address;
    return word.len >= 8 && tm_slice_take_hex(&word, &address) && word.len == 0;
}

static bool parse_kibibytes(struct tm_slice word, double *bytes)
{
    uint64_t count;
    if (!tm_slice_take_u64(&word, &count) || (word.len && !tm_slice_is_ignoring_case(word, "K")))
        return false;
    *bytes = (double)count * 1024;
    return true;
}

/* As the reporter names it. */
static struct tm_slice mapping_name(struct tm_slice text)
{
    text = proc_path_undeleted(tm_slice_trim(text));
    if (text.len == 0 || tm_slice_starts_with(text, "[ anon") || tm_slice_starts_with(text, "[anon"))
        return TM_SLICE("[anon]");
    if (tm_slice_starts_with(text, "[ heap"))
        return TM_SLICE("[heap]");
    if (tm_slice_starts_with(text, "[ stack") || tm_slice_starts_with(text, "[stack"))
        return TM_SLICE("[stack]");
    return proc_path_basename(text);
}

static enum tm_status begin_mapping(struct maps_reader *reader, struct tm_slice name, struct tm_error *err)
{
    struct maps *maps = reader->out;
    size_t known = maps->names.count;
    if (!TM_RESERVE(maps->sizes, maps->capacity, known + 1))
        return tm_fail_memory(err);
    maps->sizes[known] = (struct maps_sizes){0};
    reader->current = tm_map_add(&maps->names, name);
    return reader->current == TM_MAP_NONE ? tm_fail_memory(err) : TM_OK;
}

static void add_bytes(struct maps_reader *reader, enum maps_measure measure, double bytes)
{
    reader->out->sizes[reader->current].bytes[measure] += bytes;
    reader->out->total.bytes[measure] += bytes;
    reader->out->has[measure] = true;
}

/* A figure that smaps and pmap -XX call by that name. */
static void add_field(struct maps_reader *reader, struct tm_slice name, struct tm_slice kibibytes)
{
    double bytes;
    bool is_private = tm_slice_is(name, "Private_Dirty");
    if ((!is_private && !tm_slice_is(name, "Shared_Dirty")) || !parse_kibibytes(kibibytes, &bytes))
        return;
    add_bytes(reader, MAPS_DIRTY, bytes);
    if (is_private)
        add_bytes(reader, MAPS_PRIVATE, bytes);
}

static bool parse_smaps_range(struct tm_slice line, double *writable_bytes)
{
    uint64_t start, end;
    if (!tm_slice_take_hex(&line, &start) || !tm_slice_take_prefix(&line, "-") || !tm_slice_take_hex(&line, &end))
        return false;
    struct tm_slice mode = tm_slice_take_word(&line);
    *writable_bytes = is_mode(mode) && is_writable_private(mode) ? (double)(end - start) : 0;
    return is_mode(mode) && end >= start;
}

struct pmap_row {
    struct tm_slice mode, rest;
    double sizes[3]; /* mapped, resident, dirty */
    size_t size_count;
};

static bool parse_pmap_row(struct tm_slice line, struct pmap_row *row)
{
    *row = (struct pmap_row){.mode = tm_slice_take_word(&line)};
    struct tm_slice after = line;
    bool has_address = is_address(row->mode) && (row->mode.len > 10 || !is_mode(tm_slice_take_word(&after)));
    if (has_address)
        row->mode = tm_slice_take_word(&line);
    for (; !is_mode(row->mode); row->mode = tm_slice_take_word(&line))
        if (row->size_count == TM_COUNT(row->sizes) || !parse_kibibytes(row->mode, &row->sizes[row->size_count++]))
            return false;
    row->rest = line;
    return row->size_count > 0 || has_address;
}

static enum tm_status read_pmap_row(struct maps_reader *reader, struct pmap_row row, struct tm_error *err)
{
    struct tm_slice after = row.rest;
    if (is_address(tm_slice_take_word(&after)) && tm_slice_contains(tm_slice_take_word(&after), ":"))
        row.rest = after; /* past the offset and the device */
    TM_TRY(begin_mapping(reader, mapping_name(row.rest), err));
    add_bytes(reader, MAPS_WRITABLE, is_writable_private(row.mode) ? row.sizes[0] : 0);
    if (row.size_count == 3)
        add_bytes(reader, MAPS_DIRTY, row.sizes[2]);
    return TM_OK;
}

static enum tm_status read_wide_row(struct maps_reader *reader, struct pmap_row row, struct tm_error *err)
{
    enum { MAX_COLUMNS = 64 };
    struct tm_slice names[MAX_COLUMNS], values[MAX_COLUMNS], header = reader->wide_header, after;
    size_t count = 0;
    for (; count < MAX_COLUMNS; count++) {
        names[count] = tm_slice_take_word(&header);
        if (names[count].len == 0 || tm_slice_is(names[count], "Mapping") || tm_slice_is(names[count], "VmFlags"))
            break;
        values[count] = tm_slice_take_word(&row.rest);
    }
    if (count == 0)
        return tm_fail(err, TM_INVALID, "this mapping has no size, or pmap -X's header is missing");
    bool has_flags = tm_slice_contains(reader->wide_header, "VmFlags"); /* pairs of letters */
    for (after = row.rest; has_flags && tm_slice_take_word(&after).len == 2;)
        row.rest = after;

    TM_TRY(begin_mapping(reader, mapping_name(row.rest), err));
    for (size_t i = 0; i < count; i++) {
        double bytes;
        if (tm_slice_is(names[i], "Size") && parse_kibibytes(values[i], &bytes))
            add_bytes(reader, MAPS_WRITABLE, is_writable_private(row.mode) ? bytes : 0);
        add_field(reader, names[i], values[i]);
    }
    return TM_OK;
}

/* Headers, totals and smaps' fields. Anything else is a title or a remark. */
static enum tm_status read_other_line(struct maps_reader *reader, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice first = tm_slice_take_word(&line), second = tm_slice_take_word(&line);
    uint64_t pid;
    if (tm_slice_is(first, "Address") && tm_slice_is(second, "Perm")) {
        reader->wide_header = line;
    } else if (tm_slice_is(first, "mapped:") && tm_slice_ends_with(tm_slice_take_word(&line), "/private:")) {
        parse_kibibytes(tm_slice_take_word(&line), &reader->stated.bytes[MAPS_WRITABLE]);
    } else if (tm_slice_is(first, "total") && tm_slice_is(second, "kB")) {
        tm_slice_take_word(&line);
        tm_slice_take_word(&line);
        parse_kibibytes(tm_slice_take_word(&line), &reader->stated.bytes[MAPS_DIRTY]);
    } else if (tm_slice_take_u64(&first, &pid)) {
        if (tm_slice_is(first, ":") && reader->in_process)
            return tm_fail(err, TM_INVALID, "a second process begins here; give each a file of its own");
        reader->in_process |= tm_slice_is(first, ":");
    } else if (reader->current != TM_MAP_NONE) {
        add_field(reader, tm_slice_take_until(&first, ':'), second);
    }
    return TM_OK;
}

static enum tm_status read_line(struct maps_reader *reader, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice name;
    struct pmap_row row;
    double writable_bytes;
    if (parse_smaps_range(line, &writable_bytes) && proc_parse_mapping_header(line, &name)) {
        TM_TRY(begin_mapping(reader, name, err));
        if (!tm_slice_is(name, "[rollup]"))
            add_bytes(reader, MAPS_WRITABLE, writable_bytes);
        return TM_OK;
    }
    if (!parse_pmap_row(line, &row))
        return read_other_line(reader, line, err);
    return row.size_count ? read_pmap_row(reader, row, err) : read_wide_row(reader, row, err);
}

bool maps_recognises(struct tm_slice text)
{
    struct tm_slice line;
    struct pmap_row row;
    double bytes;
    while (tm_slice_take_line(&text, &line))
        if (parse_smaps_range(tm_slice_trim(line), &bytes) || (parse_pmap_row(line, &row) && row.mode.ptr[0] == 'r'))
            return true;
    return false;
}

enum tm_status maps_read(struct tm_slice text, struct maps *out, struct tm_error *err)
{
    struct maps_reader reader = {.out = out, .current = TM_MAP_NONE};
    struct tm_slice line;
    for (size_t number = 1; tm_slice_take_line(&text, &line); number++) {
        enum tm_status status = read_line(&reader, tm_slice_trim(line), err);
        if (status != TM_OK)
            return tm_wrap(err, status, "line %zu", number);
    }
    if (maps_common_measure(out, out) == MAPS_MEASURES)
        return tm_fail(err, TM_INVALID, "there are no mappings: expected the output of pmap, or a copy of smaps");

    for (enum maps_measure measure = 0; measure < MAPS_MEASURES; measure++) {
        double unlisted = reader.stated.bytes[measure] - out->total.bytes[measure];
        if (unlisted > 0) {
            TM_TRY(begin_mapping(&reader, TM_SLICE("[not listed]"), err));
            add_bytes(&reader, measure, unlisted);
        }
    }
    return TM_OK;
}

void maps_free(struct maps *maps)
{
    tm_map_free(&maps->names);
    free(maps->sizes);
    *maps = (struct maps){0};
}

enum maps_measure maps_common_measure(const struct maps *a, const struct maps *b)
{
    enum maps_measure measure = 0;
    while (measure < MAPS_MEASURES && !(a->has[measure] && b->has[measure]))
        measure++;
    return measure;
}

const char *maps_measure_name(enum maps_measure measure)
{
    return measure == MAPS_PRIVATE ? "private" : measure == MAPS_DIRTY ? "dirty" : "writable_private";
}
