#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/listing.h"
#include "common/text/json.h"
#include "common/text/number.h"

#include <math.h>
#include <stdlib.h>

struct compare_config {
    struct client_config client;
    bool all;
};

static const struct flag compare_flags[] = {
    {.name = "all",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct compare_config, all),
     .help = "List the mappings that did not change, too."},
    CLIENT_FLAGS(struct compare_config),
    {0},
};

struct difference {
    struct tm_slice name;
    double a_bytes, b_bytes;
    const char *only_in; /* "a", "b" or NULL */
};

static int by_largest_change(const void *left, const void *right)
{
    const struct difference *a = left, *b = right;
    double excess = fabs(b->b_bytes - b->a_bytes) - fabs(a->b_bytes - a->a_bytes);
    return excess != 0 ? (excess > 0 ? 1 : -1) : tm_slice_compare(a->name, b->name);
}

/* File names may be any bytes, and JSON's strings may not. */
static json_t *string_of(struct tm_slice text)
{
    struct tm_buffer quoted = {0};
    tm_json_string(&(struct tm_json){.out = &quoted}, text);
    json_t *string = quoted.failed ? NULL : json_loadb(quoted.data, quoted.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    tm_buffer_free(&quoted);
    return string;
}

static json_int_t whole(double bytes)
{
    return (json_int_t)fmin(bytes, 0x1p62);
}

/* NULL without memory. */
static json_t *list_differences(const struct maps *a, const struct maps *b, enum maps_measure measure)
{
    struct difference *rows = calloc(a->names.count + b->names.count, sizeof *rows);
    if (!rows)
        return NULL;
    size_t count = a->names.count;
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct difference){a->names.keys[i], a->sizes[i].bytes[measure], 0, "a"};
    for (size_t i = 0; i < b->names.count; i++) {
        size_t twin = tm_map_find(&a->names, b->names.keys[i]);
        struct difference *row = &rows[twin == TM_MAP_NONE ? count++ : twin];
        *row =
            (struct difference){b->names.keys[i], row->a_bytes, b->sizes[i].bytes[measure], row->only_in ? NULL : "b"};
    }
    qsort(rows, count, sizeof *rows, by_largest_change);

    json_t *list = json_array();
    for (size_t i = 0; i < count && list; i++) {
        json_t *row = json_pack("{so sI sI ss*}", "mapping", string_of(rows[i].name), "a_bytes", whole(rows[i].a_bytes),
                                "b_bytes", whole(rows[i].b_bytes), "only_in", rows[i].only_in);
        if (json_array_append_new(list, row) != 0) {
            json_decref(list);
            list = NULL;
        }
    }
    free(rows);
    return list;
}

/* Gives what the collector's compare route would. */
static enum tm_status compare_maps(char **paths, struct maps maps[2], json_t **out, struct tm_error *err)
{
    TM_TRY(input_read_maps(paths[0], &maps[0], err));
    TM_TRY(input_read_maps(paths[1], &maps[1], err));
    enum maps_measure measure = maps_common_measure(&maps[0], &maps[1]);
    if (measure == MAPS_MEASURES)
        return tm_fail(err, TM_INVALID, "the files have no measure in common; use pmap -x or smaps for both");
    *out =
        json_pack("{so so ss sI sI so}", "a", string_of(tm_slice_of(paths[0])), "b", string_of(tm_slice_of(paths[1])),
                  "measure", maps_measure_name(measure), "a_bytes", whole(maps[0].total.bytes[measure]), "b_bytes",
                  whole(maps[1].total.bytes[measure]), "mappings", list_differences(&maps[0], &maps[1], measure));
    return *out ? TM_OK : tm_fail_memory(err);
}

static const char *measure_in_words(struct tm_slice measure)
{
    if (tm_slice_is(measure, "private"))
        return "private memory (Private_Dirty): what one more copy costs";
    if (tm_slice_is(measure, "dirty"))
        return "dirty memory: pages that were written, shared or not";
    if (tm_slice_is(measure, "writable_private"))
        return "writable private mappings (pmap's writeable/private), touched or not";
    if (tm_slice_is(measure, "resident"))
        return "resident memory (RSS), with the pages that copies share";
    return "anonymous memory (RssAnon and swap)";
}

/* In pmap's own unit, so that the figures can be found in its output. */
static void add_sizes(struct listing *listing, const json_t *row)
{
    double a = answer_number(row, "a_bytes") / 1024, b = answer_number(row, "b_bytes") / 1024;
    struct tm_slice only_in = answer_slice(json_object_get(row, "only_in"));
    char text[TM_PLAIN_NUMBER_SIZE];
    (void)snprintf(text, sizeof text, "%.0fK", a);
    listing_cell(listing, tm_slice_is(only_in, "b") ? "absent" : text);
    (void)snprintf(text, sizeof text, "%.0fK", b);
    listing_cell(listing, tm_slice_is(only_in, "a") ? "absent" : text);
    (void)snprintf(text, sizeof text, "%+.0fK", b - a);
    listing_coloured_cell(listing, b > a ? COLOUR_RED : b < a ? COLOUR_GREEN : COLOUR_NONE, a == b ? "0K" : text);
}

static enum tm_status print_comparison(const json_t *data, const struct compare_config *config, struct tm_error *err)
{
    if (config->client.json)
        return answer_print(data, err);
    terminal_line(stdout, "A        %.*s", TM_SLICE_ARG(answer_slice(json_object_get(data, "a"))));
    terminal_line(stdout, "B        %.*s", TM_SLICE_ARG(answer_slice(json_object_get(data, "b"))));
    terminal_line(stdout, "measure  %s", measure_in_words(answer_slice(json_object_get(data, "measure"))));
    double copies = answer_number(data, "b_processes"), cost = answer_number(data, "total_change_bytes");
    if (copies > 0)
        terminal_line(stdout, "in all   %s %s over the running copies of B (%.0f)", tm_human_bytes(fabs(cost)).text,
                      cost < 0 ? "less" : "more", copies);
    putchar('\n');

    struct listing listing = {0};
    listing_column(&listing, "MAPPING", LISTING_LEFT);
    listing_column(&listing, "A", LISTING_RIGHT);
    listing_column(&listing, "B", LISTING_RIGHT);
    listing_column(&listing, "CHANGE", LISTING_RIGHT);
    const json_t *mappings = json_object_get(data, "mappings");
    for (size_t i = 0; i < json_array_size(mappings); i++) {
        const json_t *row = json_array_get(mappings, i);
        if (config->all || answer_text(row, "only_in") ||
            answer_number(row, "a_bytes") != answer_number(row, "b_bytes")) {
            listing_cell(&listing, answer_text(row, "mapping"));
            add_sizes(&listing, row);
        }
    }
    listing_coloured_cell(&listing, COLOUR_BOLD, "total");
    add_sizes(&listing, data);
    return listing_print(&listing, stdout, err);
}

static enum tm_status compare_versions(struct client *client, const struct flags *flags, struct tm_error *err)
{
    json_t *data;
    client_parameter(client, "program", flags->arguments[0]);
    client_parameter(client, "a", flags->arguments[1]);
    client_parameter(client, "b", flags->arguments[2]);
    TM_TRY(client_get(client, "compare", &data, err));
    return print_comparison(data, flags->config, err);
}

static int compare(const struct flags *flags)
{
    const struct compare_config *config = flags->config;
    if (flags->argument_count == 3)
        return client_run(&config->client, flags, compare_versions);

    struct tm_error err;
    struct maps maps[2] = {0};
    json_t *data = NULL;
    enum tm_status status = compare_maps(flags->arguments, maps, &data, &err);
    if (status == TM_OK)
        status = print_comparison(data, config, &err);
    json_decref(data);
    maps_free(&maps[0]);
    maps_free(&maps[1]);
    return cli_finish(status, &err);
}

const struct flag_command compare_command = {
    .name = "compare",
    .summary = "Compare two versions of a program, library by library",
    .description = "With PROGRAM A B, asks the collector about two versions. With two files, reads the output of pmap "
                   "(plain, -x, -d or -X), smaps or smaps_rollup, and uses the best measure that both have.",
    .flags = compare_flags,
    .config_size = sizeof(struct compare_config),
    .arguments = "PROGRAM A B | FILE FILE",
    .min_arguments = 2,
    .max_arguments = 3,
    .run = compare,
};
