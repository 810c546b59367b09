#include "collector/config.h"

#include "collector/detect/rules.h"
#include "collector/findings/groups.h"
#include "collector/http/listen.h"
#include "collector/ingest/ingest.h"
#include "common/text/units.h"

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static enum tm_status check_listen(const char *value, struct tm_error *err)
{
    struct http_address address;
    return http_address_parse(value, &address, err);
}

static enum tm_status check_name(const char *value, struct tm_error *err)
{
    if (strlen(value) <= SOURCE_MAX_NAME_BYTES && tm_utf8_valid(tm_slice_of(value)) && !strpbrk(value, "\r\n"))
        return TM_OK;
    return tm_fail(err, TM_INVALID, "a name is one line of UTF-8, of at most %d bytes", SOURCE_MAX_NAME_BYTES);
}

static enum tm_status check_prefix(const char *value, struct tm_error *err)
{
    if (strlen(value) <= 200 && !value[strspn(value, LETTERS_AND_DIGITS "/-._~")])
        return TM_OK;
    return tm_fail(err, TM_INVALID, "\"%s\" is not a plain path, such as /tidemark", value);
}

/* The value can be a secret, so the message does not quote it. */
static enum tm_status check_header(const char *value, struct tm_error *err)
{
    size_t name_length = strspn(value, LETTERS_AND_DIGITS "-_.");
    if (name_length && value[name_length] == ':' && !strpbrk(value, "\r\n"))
        return TM_OK;
    return tm_fail(err, TM_INVALID, "expected one line of the form 'Name: value'");
}

static enum tm_status check_db_size(const char *value, struct tm_error *err)
{
    uint64_t bytes = 0;
    TM_TRY(tm_parse_size(tm_slice_trim(tm_slice_of(value)), &bytes, err));
    if (bytes == 0 || bytes >= 1 << 20)
        return TM_OK;
    return tm_fail(err, TM_INVALID, "%s is under the least size of 1MiB: give a unit, as in 500MiB",
                   tm_human_bytes((double)bytes).text);
}

#define FIELD(field) offsetof(struct collector_config, field)

/* clang-format off */
static const struct flag flags[] = {
    {"listen", FLAG_TEXT, FIELD(listen), "127.0.0.1:8433",
     "The address to serve on, IPv4 or IPv6. `0.0.0.0:8433` and `[::]:8433` are every interface.",
     .value_name = "HOST:PORT", .check = check_listen},
    {"name", FLAG_TEXT, FIELD(name), NULL,
     "The `collector` label of its own series, and its source name when it forwards. By default, the host's name and "
     "the port.",
     .value_name = "NAME", .check = check_name},
    {"db", FLAG_PATH, FIELD(db_path), "tidemark.db",
     .help = "The SQLite file, made if it is absent."},
    {"retention", FLAG_DURATION, FIELD(retention_ms), "90d",
     "How long samples are kept. 0 keeps everything and accepts any past time. The file remembers it, so the default "
     "is only for a new file.", .maximum = "1000y", .given_offset = FIELD(has_retention)},
    {"max-db-size", FLAG_SIZE, FIELD(max_db_bytes), NULL,
     "Past this size, which is at least 1MiB, the oldest data goes first. 0 is no limit, which a new file starts with. "
     "The file remembers it.", .given_offset = FIELD(has_max_db_bytes), .check = check_db_size},
    {"trim-now", FLAG_SWITCH, FIELD(trim_now), NULL,
     .help = "Free at once what a shorter retention or a smaller size lets go, and not after a day of running."},

    {"min-interval", FLAG_DURATION, FIELD(min_interval_ms), "1s",
     "The coalescing window: of a series' samples in one, the lowest, highest and latest are kept. 0 turns it off.",
     .maximum = "1d"},
    {"source-rate", FLAG_COUNT, FIELD(source_rate), "200000",
     .help = "Samples a second from one source. 0 is unlimited."},
    {"source-series", FLAG_COUNT, FIELD(source_series), "500000",
     .help = "Live series from one source. 0 is unlimited."},
    {"max-sources", FLAG_COUNT, FIELD(max_sources), "10000",
     "Sources with limits and accounts of their own. Any more share those of `[other]`.",
     .minimum = "1", .maximum = "10000000"},
    {"fold", FLAG_TEXT, FIELD(fold_rules), NULL,
     "Keep matching series only as an aggregate, as in `sum without (slot) (slot_memory_bytes)`.",
     .value_name = "RULE", .repeatable = true, .check = ingest_check_fold_rule},
    {"fold-interval", FLAG_DURATION, FIELD(fold_interval_ms), "10s",
     "How often those aggregates are stored.", .minimum = "10ms", .maximum = "1d"},

    {"query-workers", FLAG_COUNT, FIELD(query_workers), NULL,
     "Threads that answer queries. By default, one for each core.", .minimum = "1", .maximum = "1024"},
    {"query-queue", FLAG_COUNT, FIELD(query_queue), "64",
     "Queries that may wait for a worker. Any more get 503 at once.", .maximum = "100000"},
    {"query-timeout", FLAG_DURATION, FIELD(query_timeout_ms), "30s",
     "A query is stopped this long after it arrived.", .minimum = "1ms", .maximum = "1d"},

    {"detect-interval", FLAG_DURATION, FIELD(detect_interval_ms), "1m",
     "How often findings are recomputed, first after one interval. 0 is never.", .maximum = "1y"},
    {"detect-after", FLAG_DURATION, FIELD(detect_after_ms), "30m",
     "The least history that a trend needs. Every detector's windows scale from it.",
     .minimum = "1s", .maximum = "1y"},
    {"notify", FLAG_URL, FIELD(webhooks), NULL,
     "A JSON webhook, such as Slack's, to tell when findings open and resolve.", .repeatable = true},
    {"alertmanager", FLAG_URL, FIELD(alertmanagers), NULL,
     "The base address of an Alertmanager to tell the same.", .repeatable = true},
    {"alert-group-by", FLAG_TEXT, FIELD(alert_group_by), NULL,
     "Further labels that tell alerts apart, such as `host`, separated by commas. A reporter's `--label`s always do.",
     .value_name = "LABELS", .check = groups_check_names},

    {"write-token-file", FLAG_PATH, FIELD(token_paths.of[HTTP_WRITE]), NULL,
     .help = "Tokens that may push, one a line."},
    {"read-token-file", FLAG_PATH, FIELD(token_paths.of[HTTP_READ]), NULL,
     .help = "Tokens that may read, one a line."},
    {"admin-token-file", FLAG_PATH, FIELD(token_paths.of[HTTP_ADMIN]), NULL,
     .help = "Tokens that may push and read, and also mute, mark and delete, one a line."},
    {"tls-cert", FLAG_PATH, FIELD(tls_certificate_path), NULL,
     .help = "Serve HTTPS with this PEM certificate, followed by its chain."},
    {"tls-key", FLAG_PATH, FIELD(tls_key_path), NULL,
     .help = "The certificate's private key, as PEM without a passphrase."},
    {"url-prefix", FLAG_TEXT, FIELD(url_prefix), NULL,
     "Serve under this path, such as `/tidemark`.", .value_name = "PATH", .check = check_prefix},
    {"public-url", FLAG_URL, FIELD(public_url), NULL,
     .help = "Where people open the dashboard, with any prefix: for links in notifications."},
    {"allow-host", FLAG_TEXT, FIELD(allowed_hosts), NULL,
     "A DNS name by which routes without a token may be reached, besides that of `--public-url`. `*` is any.",
     .value_name = "NAME", .repeatable = true},
    {"insecure", FLAG_SWITCH, FIELD(insecure), NULL,
     .help = "Listen beyond loopback even without a write and a read token."},

    {"max-connections", FLAG_COUNT, FIELD(limits.connections), "4096",
     "Open connections. At the limit, the one that has been idle longest is closed.",
     .minimum = "1", .maximum = "1000000"},
    {"idle-timeout", FLAG_DURATION, FIELD(limits.idle_ms), "1m",
     "A connection that neither sends nor reads for this long is closed.", .minimum = "1s", .maximum = "1d"},
    {"max-body-size", FLAG_SIZE, FIELD(limits.body_bytes), "32MiB",
     "The largest request body, as sent.", .minimum = "1KiB", .maximum = "64MiB"},
    {"max-buffered", FLAG_SIZE, FIELD(limits.buffered_bytes), "128MiB",
     "Memory for all large request bodies together, and as much again for replies that clients have yet to read.",
     .minimum = "1MiB"},

    {"forward", FLAG_URL, FIELD(forward_urls), NULL,
     "A remote-write address that gets what this collector stores.", .repeatable = true},
    {"forward-buffer", FLAG_SIZE, FIELD(forward_buffer_bytes), "1GiB",
     "How much may wait in the file for those addresses.", .minimum = "1KiB"},
    {"engine", FLAG_URL, FIELD(engine_url), NULL,
     .help = "Answer queries, and so pages and findings, from this Prometheus-compatible engine."},
    {"upstream-token-file", FLAG_PATH, FIELD(upstream_token_path), NULL,
     .help = "A bearer token for `--forward` and `--engine`."},
    {"upstream-header", FLAG_TEXT, FIELD(upstream_headers), NULL,
     "A header for both.", .value_name = "'Name: value'", .repeatable = true, .check = check_header},
    {"upstream-ca-file", FLAG_PATH, FIELD(upstream_ca_path), NULL,
     .help = "PEM certificates to trust for both, in place of the system's."},
    {0},
};
/* clang-format on */

static const struct flag_section sections[] = {
    {.kind = "detect",
     .help = "Tunes findings for the series that its `match` selects. Later sections win.",
     .keys = detect_section_keys,
     .item_size = sizeof(struct detect_section),
     .offset = FIELD(detect_rules)},
    {0},
};

const struct flag_command collector_program = {
    .name = "tidemark-collector",
    .summary = "Store a fleet's memory and update rates, and find what is going wrong",
    .description = "Takes pushes from tidemark-reporter and by Prometheus's remote write, keeps them in one SQLite "
                   "file, and serves the dashboard, the JSON API and PromQL.\n"
                   "\n"
                   "SIGHUP rereads the tokens, the certificate and the [detect] sections. SIGTERM and SIGINT stop it.",
    .flags = flags,
    .sections = sections,
    .config_size = sizeof(struct collector_config),
};
