/* The fleet by program. */
#include <stdlib.h>

#include "analysis/points.h"
#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "common/text/json_fields.h"

enum { NAMES_LISTED = 10 };

/* Each is summed from tidemark_program_NAME. */
enum figure { ANONYMOUS, PROCESSES, RESIDENT, PROPORTIONAL, PRIVATE, SWAP, FIGURES };
static const char *const figure_names[FIGURES] = {"anonymous_bytes",    "processes",     "resident_bytes",
                                                  "proportional_bytes", "private_bytes", "swap_bytes"};

struct names {
    struct tm_slice items[NAMES_LISTED];
    size_t count;
};

struct row {
    struct tm_slice labels;
    double figures[FIGURES];
    double change_bytes;
    struct names users, versions;
    int64_t hosts, findings;
};

struct listing {
    struct reader *reader;
    const char *by; /* the names of a row's labels */
    struct tm_map keys;
    struct row *rows;
    size_t capacity;
};

static struct row *find_row(struct listing *listing, struct tm_slice labels, bool add)
{
    struct tm_buffer *key = &listing->reader->scratch;
    size_t count = listing->keys.count;
    labels_filter(labels, LABELS_ONLY, listing->by, key);
    bool has_room = !key->failed && TM_RESERVE(listing->rows, listing->capacity, count + 1);
    size_t at = add && has_room ? tm_map_add(&listing->keys, tm_buffer_slice(key))
                                : tm_map_find(&listing->keys, tm_buffer_slice(key));
    tm_buffer_clear(key);
    if (!reader_check(listing->reader, !has_room || (add && at == TM_MAP_NONE) ? TM_NO_MEMORY : TM_OK, NULL) ||
        at == TM_MAP_NONE || !has_room)
        return NULL;
    if (add && at == count)
        listing->rows[at] = (struct row){
            .labels = listing->keys.keys[at], .figures = {NAN, NAN, NAN, NAN, NAN, NAN}, .change_bytes = NAN};
    return &listing->rows[at];
}

static void add_name(struct names *names, struct tm_slice name)
{
    for (size_t i = 0; i < names->count; i++)
        if (tm_slice_equal(names->items[i], name))
            return;
    if (name.len && names->count < NAMES_LISTED)
        names->items[names->count++] = name;
}

static void add_figures(struct listing *listing, const char *selector)
{
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const struct table *sums = read_now(listing->reader, "sum by (%s) (tidemark_program_%s%s)", listing->by,
                                            figure_names[figure], selector);
        for (size_t i = 0; i < sums->count; i++) {
            struct row *row = find_row(listing, sums->series[i].labels, true);
            if (row)
                row->figures[figure] = points_last(sums->series[i].points);
        }
    }
}

static void add_members(struct listing *listing, const char *selector)
{
    const char *live = reader_text(listing->reader,
                                   "tidemark_program_processes%s or tidemark_program_anonymous_bytes%s "
                                   "or tidemark_program_resident_bytes%s",
                                   selector, selector, selector);
    const struct table *members = read_now(listing->reader, "count by (%s, user, version) (%s)", listing->by, live);
    const struct table *hosts =
        read_now(listing->reader, "count by (%s) (count by (%s, host) (%s))", listing->by, listing->by, live);
    struct row *row;
    for (size_t i = 0; i < members->count; i++) {
        if ((row = find_row(listing, members->series[i].labels, false))) {
            add_name(&row->users, labels_get(members->series[i].labels, TM_SLICE("user")));
            add_name(&row->versions, labels_get(members->series[i].labels, TM_SLICE("version")));
        }
    }
    for (size_t i = 0; i < hosts->count; i++)
        if ((row = find_row(listing, hosts->series[i].labels, false)))
            row->hosts = (int64_t)points_last(hosts->series[i].points);
}

static void add_trouble(struct listing *listing, struct tm_slice filter, int64_t window_ms,
                        struct finding_list findings)
{
    size_t count;
    const struct program_change *changes =
        fleet_changes(listing->reader, filter, listing->reader->now_ms - window_ms, &count);
    struct tm_slice host = labels_get(filter, TM_SLICE("host"));
    struct row *row;
    for (size_t i = 0; i < count; i++)
        if ((row = find_row(listing, changes[i].labels, false)))
            row->change_bytes =
                (isnan(row->change_bytes) ? 0 : row->change_bytes) + changes[i].end_bytes - changes[i].start_bytes;
    for (const struct finding *finding = findings.items; finding < findings.items + findings.count; finding++)
        if ((!host.len || tm_slice_equal(host, labels_get(finding->labels, TM_SLICE("host")))) &&
            (row = find_row(listing, finding->labels, false)))
            row->findings++;
}

static int order_rows(const struct row *x, double left, const struct row *y, double right)
{
    left = isnan(left) ? -INFINITY : left;
    right = isnan(right) ? -INFINITY : right;
    return left != right ? (left < right) - (left > right) : labels_compare(x->labels, y->labels);
}

static double size_of(const struct row *row)
{
    return isnan(row->figures[ANONYMOUS]) ? row->figures[RESIDENT] : row->figures[ANONYMOUS];
}

static int order_by_size(const void *a, const void *b)
{
    return order_rows(a, size_of(a), b, size_of(b));
}

static int order_by_growth(const void *a, const void *b)
{
    const struct row *x = a, *y = b;
    return order_rows(x, x->change_bytes, y, y->change_bytes);
}

static void write_names(struct names *names, struct tm_json *json)
{
    qsort(names->items, names->count, sizeof *names->items, tm_slice_order);
    tm_json_open(json, '[');
    for (size_t i = 0; i < names->count; i++)
        tm_json_string(json, names->items[i]);
    tm_json_close(json, ']');
}

static void write_row(struct row *row, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "program"), labels_get(row->labels, TM_SLICE("program")));
    struct tm_slice rest = row->labels;
    for (struct label label; labels_next(&rest, &label);)
        if (!tm_slice_is(label.name, "program"))
            tm_json_string(tm_json_key_slice(json, label.name), label.value);
    tm_json_int(tm_json_key(json, "hosts"), row->hosts);
    write_names(&row->users, tm_json_key(json, "users"));
    write_names(&row->versions, tm_json_key(json, "versions"));
    for (enum figure figure = 0; figure < FIGURES; figure++)
        tm_json_put_number(json, figure_names[figure], row->figures[figure]);
    tm_json_put_number(json, "change_bytes", row->change_bytes);
    tm_json_int(tm_json_key(json, "findings"), row->findings);
    tm_json_close(json, '}');
}

static enum tm_status parse_by(struct api_call *call, const char **out, struct tm_error *err)
{
    struct tm_slice by = api_text(call, "by");
    for (struct tm_slice rest = by; rest.len;) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&rest, ','));
        if (!label_names_include("program,host,user,version", name))
            return tm_fail(err, TM_INVALID, "by: expected host, user or version, not \"%.*s\"", TM_SLICE_ARG(name));
    }
    *out = tm_arena_printf(call->arena, "program%s%s%s", label_names_include(by.ptr, TM_SLICE("host")) ? ",host" : "",
                           label_names_include(by.ptr, TM_SLICE("user")) ? ",user" : "",
                           label_names_include(by.ptr, TM_SLICE("version")) ? ",version" : "");
    return *out ? TM_OK : tm_fail_memory(err);
}

static enum tm_status list_programs(struct api_call *call, struct tm_error *err)
{
    struct reader reader = fleet_reader(call);
    struct listing listing = {.reader = &reader};
    struct tm_slice sort = api_text(call, "sort");
    struct finding_list findings;
    int64_t window_ms;
    uint64_t limit = 0;
    if (sort.len && !label_names_include("memory,growth", sort))
        return tm_fail(err, TM_INVALID, "sort: expected memory or growth, not \"%.*s\"", TM_SLICE_ARG(sort));
    TM_TRY(parse_by(call, &listing.by, err));
    TM_TRY(api_time(call, "time", &reader.now_ms, err));
    TM_TRY(api_count(call, "limit", &limit, err));
    TM_TRY(fleet_window(call, &window_ms, err));
    TM_TRY(fleet_open_findings(call, &findings, err));

    struct tm_slice filter = fleet_filter(call, &reader);
    add_figures(&listing, reader_selector(&reader, filter));
    add_members(&listing, reader_selector(&reader, filter));
    add_trouble(&listing, filter, window_ms, findings);
    if (listing.keys.count)
        qsort(listing.rows, listing.keys.count, sizeof *listing.rows,
              tm_slice_is(sort, "growth") ? order_by_growth : order_by_size);

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; reader.status == TM_OK && i < listing.keys.count && (!limit || i < limit); i++)
        write_row(&listing.rows[i], &json);
    tm_json_close(&json, ']');
    tm_map_free(&listing.keys);
    free(listing.rows);
    return fleet_close(call, &reader, err);
}

const struct route api_programs_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/programs", .access = ROUTE_READ, .handle = list_programs},
    {0},
};
