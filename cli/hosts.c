#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/scope.h"
#include "model/labels.h"

#include <stdlib.h>

struct hosts_config {
    struct client_config client;
    const char *host;
    int64_t since_ms;
    enum host_order { BY_TROUBLE, BY_NAME } order;
    bool all;
};

static const struct flag hosts_flags[] = {
    {.name = "host",
     .type = FLAG_TEXT,
     .offset = offsetof(struct hosts_config, host),
     .value_name = "NAME",
     .help = "Only this host."},
    {.name = "since",
     .type = FLAG_DURATION,
     .offset = offsetof(struct hosts_config, since_ms),
     .fallback = "1h",
     .minimum = "1s",
     .help = "How far back growth is measured."},
    {.name = "sort",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct hosts_config, order),
     .fallback = "trouble",
     .choices = "trouble|name",
     .help = "Trouble puts silent hosts first, and then the fullest."},
    {.name = "all",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct hosts_config, all),
     .help = "Also list hosts that are retired, or have been silent for over a day."},
    CLIENT_FLAGS(struct hosts_config),
    {0},
};

/* NaN if the host does not say. */
static double used_share(const json_t *host)
{
    return 1 - answer_number(host, "memory_available_bytes") / answer_number(host, "memory_total_bytes");
}

static bool is_silent(const json_t *host)
{
    return tm_slice_is(answer_slice(json_object_get(host, "state")), "silent");
}

static double trouble_of(const json_t *host)
{
    return is_silent(host) ? 2 : used_share(host) > 0 ? used_share(host) : 0;
}

static int by_trouble(const void *left, const void *right)
{
    const json_t *a = *(const json_t *const *)left, *b = *(const json_t *const *)right;
    if (trouble_of(a) != trouble_of(b))
        return trouble_of(a) > trouble_of(b) ? -1 : 1;
    return tm_slice_compare(answer_slice(json_object_get(a, "host")), answer_slice(json_object_get(b, "host")));
}

static void add_top_grower(struct listing *listing, const json_t *host)
{
    const json_t *program = json_object_get(host, "top_grower"), *container = json_object_get(host, "top_container");
    if (!container || answer_number(program, "change_bytes") >= answer_number(container, "change_bytes")) {
        listing_change(listing, answer_number(program, "change_bytes"));
        listing_cell(listing, answer_text(program, "program"));
        return;
    }
    static const char *const parts[] = {LABEL_NAMESPACE, LABEL_WORKLOAD, LABEL_CONTAINER};
    struct tm_buffer name = {0};
    for (size_t i = 0; i < TM_COUNT(parts); i++) {
        struct tm_slice part = answer_slice(json_object_get(json_object_get(container, "labels"), parts[i]));
        tm_buffer_add_text(&name, name.len && part.len ? "/" : "");
        tm_buffer_add_slice(&name, part);
    }
    listing_change(listing, answer_number(container, "change_bytes"));
    listing_cell(listing, tm_buffer_text(&name));
    listing->failed |= name.failed;
    tm_buffer_free(&name);
}

static void add_host(struct listing *listing, const json_t *host)
{
    bool is_duplicate = json_is_true(json_object_get(host, "duplicate"));
    char used[16] = "";
    if (used_share(host) >= 0 && used_share(host) <= 1)
        (void)snprintf(used, sizeof used, "%.0f%%", 100 * used_share(host));
    listing_cell(listing, answer_text(host, "host"));
    listing_coloured_cell(listing, is_silent(host) || is_duplicate ? COLOUR_RED : COLOUR_NONE,
                          is_duplicate ? "duplicate" : answer_text(host, "state"));
    listing_cell(listing, answer_time(host, "last_seen").text);
    listing_bytes(listing, answer_number(host, "memory_total_bytes"));
    listing_bytes(listing, answer_number(host, "memory_available_bytes"));
    listing_cell(listing, used);
    listing_count(listing, answer_number(host, "findings"));
    listing_coloured_cell(listing, answer_severity_colour(host), answer_text(host, "severity"));
    add_top_grower(listing, host);
}

static enum tm_status print_hosts(const json_t *hosts, enum host_order order, struct tm_error *err)
{
    static const struct {
        const char *title;
        enum listing_side side;
    } columns[] = {{"HOST", LISTING_LEFT},      {"STATE", LISTING_LEFT},      {"LAST SEEN", LISTING_LEFT},
                   {"MEMORY", LISTING_RIGHT},   {"AVAILABLE", LISTING_RIGHT}, {"USED", LISTING_RIGHT},
                   {"FINDINGS", LISTING_RIGHT}, {"WORST", LISTING_LEFT},      {"GREW", LISTING_RIGHT},
                   {"TOP GROWER", LISTING_LEFT}};
    size_t count = json_array_size(hosts);
    const void **rows = calloc(count, sizeof *rows);
    if (!rows)
        return tm_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        rows[i] = json_array_get(hosts, i);
    if (order == BY_TROUBLE)
        qsort(rows, count, sizeof *rows, by_trouble);

    struct listing listing = {0};
    for (size_t i = 0; i < TM_COUNT(columns); i++)
        listing_column(&listing, columns[i].title, columns[i].side);
    for (size_t i = 0; i < count; i++)
        add_host(&listing, rows[i]);
    free(rows);
    return listing_print(&listing, stdout, err);
}

static enum tm_status show_hosts(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct hosts_config *config = flags->config;
    json_t *hosts;
    client_parameter(client, "host", config->host);
    client_time_parameter(client, "window", config->since_ms);
    client_parameter(client, "start", config->all ? "0" : NULL);
    client_parameter(client, "retired", config->all || config->host ? "true" : NULL);
    TM_TRY(client_get(client, "hosts", &hosts, err));
    if (json_array_size(hosts) == 0)
        TM_TRY(scope_check_names(client, (struct scope){.host = config->host}, err));
    if (config->client.json)
        return answer_print(hosts, err);
    if (json_array_size(hosts))
        return print_hosts(hosts, config->order, err);
    puts(config->all || config->host ? "No host has reported." : "No host has reported within a day; see --all.");
    return TM_OK;
}

static int run_hosts(const struct flags *flags)
{
    const struct hosts_config *config = flags->config;
    return client_run(&config->client, flags, show_hosts);
}

const struct flag_command hosts_command = {
    .name = "hosts",
    .summary = "List the hosts, the silent and the fullest first",
    .flags = hosts_flags,
    .config_size = sizeof(struct hosts_config),
    .run = run_hosts,
};
