#include "collector/collector.h"

#include "collector/api/server/dispatch.h"
#include "collector/api/server/own_series.h"
#include "collector/finding_series.h"
#include "collector/findings/findings.h"
#include "collector/forward/forward.h"
#include "collector/history/history.h"
#include "collector/http/listen.h"
#include "collector/ingest/ingest.h"
#include "collector/trouble.h"
#include "common/base/log.h"
#include "common/text/secret.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(API_PUSH_THREADS <= (int)INGEST_LANES, "each push thread needs a lane");

enum { URL_SIZE = 320 };

/* Of the secrets in use. */
struct secret_paths {
    struct http_token_paths tokens;
    const char *upstream_token, *certificate, *key;
};

struct collector {
    const struct collector_config *config;
    struct secret_paths paths;
    struct tm_arena path_memory;
    struct http_address address;
    int socket; /* -1 unless we are to close it */
    struct http_tokens *tokens;
    struct http_tls *tls;
    char *upstream_token;
    char name[SOURCE_MAX_NAME_BYTES + 1];
    char url[URL_SIZE];
    struct api api;
    atomic_bool stopping;
    int64_t reported_ms; /* monotonic */
    int64_t watched_ms;  /* likewise */
    struct finding_series finding_series;
};

static enum tm_status check_config(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    TM_TRY(http_address_parse(config->listen, &collector->address, err));
    bool has_tokens = config->token_paths.of[HTTP_WRITE] && config->token_paths.of[HTTP_READ];
    if (!http_address_is_loopback(&collector->address) && !has_tokens && !config->insecure)
        return tm_fail(err, TM_INVALID,
                       "--listen %s is beyond loopback: give --write-token-file and --read-token-file, or --insecure",
                       config->listen);
    if (!config->tls_certificate_path != !config->tls_key_path)
        return tm_fail(err, TM_INVALID, "--tls-cert and --tls-key must be given together");
    if (config->upstream_ca_path && access(config->upstream_ca_path, R_OK) != 0)
        return tm_fail(err, TM_INVALID, "--upstream-ca-file: cannot read %s: %s", config->upstream_ca_path,
                       strerror(errno));

    struct detect_rules rules = {0};
    enum tm_status status = detect_rules_parse(config->detect_rules, &rules, err);
    detect_rules_free(&rules);
    return status;
}

static enum tm_status read_upstream_token(struct collector *collector, const char *path, struct tm_error *err)
{
    char *token = NULL;
    enum tm_status status = path ? secret_read(path, &token, err) : TM_OK;
    if (status != TM_OK)
        return tm_wrap(err, status, "--upstream-token-file");
    free(collector->upstream_token);
    collector->upstream_token = token;
    return TM_OK;
}

static void choose_name(struct collector *collector)
{
    const char *name = collector->config->name;
    struct http_address_text host = http_address_by_host_name(&collector->address);
    snprintf(collector->name, sizeof collector->name, "%s", name ? name : host.text);
}

static enum tm_status make_forwarder(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    if (!config->forward_urls.count)
        return TM_OK;
    struct forward_options options = {
        .urls = config->forward_urls.items,
        .url_count = config->forward_urls.count,
        .headers = config->upstream_headers.items,
        .header_count = config->upstream_headers.count,
        .ca_file = config->upstream_ca_path,
        .source = collector->name,
        .min_interval_ms = config->min_interval_ms,
    };
    enum tm_status status = forward_new(&options, &collector->api.forward, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "--forward");
    return forward_set_token(collector->api.forward, collector->upstream_token, err);
}

static enum tm_status prepare(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    TM_TRY(check_config(collector, err));
    TM_TRY(http_tokens_open(&config->token_paths, &collector->tokens, err));
    if (config->tls_certificate_path)
        TM_TRY(http_tls_open(config->tls_certificate_path, config->tls_key_path, &collector->tls, err));
    TM_TRY(read_upstream_token(collector, config->upstream_token_path, err));
    choose_name(collector);
    return make_forwarder(collector, err);
}

enum tm_status collector_new(const struct collector_config *config, struct collector **out, struct tm_error *err)
{
    struct collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return tm_fail_memory(err);
    collector->config = config;
    collector->paths = (struct secret_paths){.tokens = config->token_paths,
                                             .upstream_token = config->upstream_token_path,
                                             .certificate = config->tls_certificate_path,
                                             .key = config->tls_key_path};
    collector->socket = -1;
    collector->reported_ms = tm_monotonic_ms(NULL);
    collector->api = (struct api){.name = collector->name,
                                  .start_ms = tm_wall_ms(NULL),
                                  .query_timeout_ms = config->query_timeout_ms,
                                  .stopping = &collector->stopping};
    enum tm_status status = prepare(collector, err);
    if (status == TM_OK)
        *out = collector;
    else
        collector_free(collector);
    return status;
}

static enum tm_status open_store(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    struct api *api = &collector->api;
    TM_TRY(db_open(&(struct db_options){.path = config->db_path, .keeps_reserve = true}, &api->db, err));
    struct store_options options = {
        .retention_ms = config->retention_ms,
        .max_bytes = (int64_t)config->max_db_bytes,
        .is_default_retention = !config->has_retention,
        .is_default_max_bytes = !config->has_max_db_bytes,
        .trim_now = config->trim_now,
        .min_interval_ms = config->min_interval_ms,
        .feeds = api->forward ? forward_feeds(api->forward) : NULL,
        .feed_count = config->forward_urls.count,
        .feed_buffer_bytes = (int64_t)config->forward_buffer_bytes,
    };
    return store_open(api->db, &options, &api->store, err);
}

static enum tm_status open_ingest(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    struct ingest_options options = {
        .store = collector->api.store,
        .db = collector->api.db,
        .limits = {.samples_per_second = config->source_rate,
                   .live_series = config->source_series,
                   .max_sources = config->max_sources},
        .fold_rules = config->fold_rules.items,
        .fold_rule_count = config->fold_rules.count,
        .fold_interval_ms = config->fold_interval_ms,
    };
    struct api *api = &collector->api;
    TM_TRY(ingest_open(&options, &api->ingest, err));
    return api->forward ? forward_start(api->forward, api->store, ingest_metadata(api->ingest), err) : TM_OK;
}

static enum tm_status open_history(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    struct history_options options = {
        .engine_url = config->engine_url,
        .token = collector->upstream_token,
        .ca_file = config->upstream_ca_path,
        .headers = config->upstream_headers.items,
        .header_count = config->upstream_headers.count,
    };
    return history_open(collector->api.store, &options, &collector->api.history, err);
}

static void write_url(const struct collector *collector, struct http_address_text host, char url[URL_SIZE])
{
    struct tm_slice prefix = dispatch_bare_prefix(collector->config->url_prefix);
    snprintf(url, URL_SIZE, "%s://%s%s%.*s", collector->tls ? "https" : "http", host.text, prefix.len ? "/" : "",
             TM_SLICE_ARG(prefix));
}

static int64_t guarded_now_ms(void *store)
{
    return store_now_ms(store);
}

static enum tm_status open_findings(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    /* A link to 0.0.0.0 would lead nowhere. */
    const struct http_address *address = &collector->address;
    char link[URL_SIZE];
    write_url(collector,
              http_address_is_any(address) ? http_address_by_host_name(address) : http_address_format(address), link);
    struct findings_options options = {
        .db = collector->api.db,
        .history = collector->api.history,
        .guarded = {guarded_now_ms, collector->api.store},
        .detect_interval_ms = config->detect_interval_ms,
        .detect_after_ms = config->detect_after_ms,
        .webhooks = config->webhooks,
        .alertmanagers = config->alertmanagers,
        .name = collector->name,
        .public_url = config->public_url ? config->public_url : link,
        .group_by = config->alert_group_by,
        .rules = config->detect_rules,
    };
    return findings_open(&options, &collector->api.findings, err);
}

static size_t count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static enum tm_status serve(struct collector *collector, struct tm_error *err)
{
    const struct collector_config *config = collector->config;
    size_t cores = count_cores();
    struct dispatch_options options = {
        .http = {.socket = collector->socket, .tls = collector->tls, .limits = config->limits},
        .tokens = collector->tokens,
        .site = {.public_url = config->public_url,
                 .hosts = config->allowed_hosts,
                 .is_loopback = http_address_is_loopback(&collector->address)},
        .url_prefix = config->url_prefix,
        .cores = cores,
        .query_workers = config->query_workers ? config->query_workers : cores,
        .query_queue = config->query_queue,
        .push_workers = TM_MIN((cores + 1) / 2, (size_t)API_PUSH_THREADS - 1),
    };
    collector->socket = -1;
    return dispatch_open(&collector->api, &options, err);
}

static enum tm_status open_modules(struct collector *collector, struct tm_error *err)
{
    TM_TRY(open_store(collector, err));
    TM_TRY(open_ingest(collector, err));
    TM_TRY(open_history(collector, err));
    return open_findings(collector, err);
}

enum tm_status collector_start(struct collector *collector, struct tm_error *err)
{
    /* The port first: a busy one then leaves no new file behind, and early clients wait instead of failing. */
    TM_TRY(http_listen(&collector->address, &collector->socket, err));
    write_url(collector, http_address_format(&collector->address), collector->url);
    enum tm_status status = open_modules(collector, err);
    if (status == TM_CORRUPT)
        return db_fail_damaged(collector->config->db_path, err);
    return status == TM_OK ? serve(collector, err) : status;
}

const char *collector_url(const struct collector *collector)
{
    return collector->url;
}

/* At least once a minute, so that PromQL sees no gap in a finding's series. A failure to write needs no word here:
 * the store tells of it, and it is the very trouble that is looked for. */
static void watch_findings(struct collector *collector)
{
    int64_t now_ms = tm_monotonic_ms(NULL), interval_ms = TM_MIN(collector->config->detect_interval_ms, TM_MINUTES(1));
    if (interval_ms == 0 || now_ms - collector->watched_ms < interval_ms)
        return;
    struct tm_error err;
    collector->watched_ms = now_ms;
    trouble_look(&collector->api, collector->config->db_path, store_health(collector->api.store), &err);
    finding_series_store(&collector->finding_series, &collector->api, &err);
}

void collector_tick(struct collector *collector)
{
    watch_findings(collector);
    dispatch_tick(collector->api.dispatch);
    ingest_tick(collector->api.ingest);

    /* Detectors read the sources' accounts, so those follow --detect-after when it is short. */
    int64_t interval_ms = TM_MAX(TM_MIN(collector->config->detect_after_ms / 10, TM_SECONDS(10)), 200);
    int64_t now_ms = tm_monotonic_ms(NULL);
    if (!dispatch_has_taken_push(collector->api.dispatch)) {
        /* A collector that nobody pushes to leaves its file as it is. */
        collector->reported_ms = now_ms;
    } else if (now_ms - collector->reported_ms >= interval_ms) {
        collector->reported_ms = now_ms;
        api_store_report(&collector->api, NULL); /* the store itself tells of a failure to write */
    }
}

static enum tm_status reload_upstream_token(struct collector *collector, const char *path, struct tm_error *err)
{
    TM_TRY(read_upstream_token(collector, path, err));
    if (collector->api.forward)
        TM_TRY(forward_set_token(collector->api.forward, collector->upstream_token, err));
    return history_set_token(collector->api.history, collector->upstream_token, err);
}

static bool reloaded(enum tm_status status, const char *what, const struct tm_error *err, bool *whole)
{
    *whole &= status == TM_OK;
    if (status != TM_OK)
        tm_log("keeping the old %s: %s", what, err->message);
    return status == TM_OK;
}

/* A reload may replace a secret or add one, but never lets down a guard. */
static bool follow_path(struct tm_arena *memory, const char **path, const char *fresh, const char *flag)
{
    if (*path && !fresh) {
        tm_log("keeping %s: to do without it takes a restart", flag);
        return false;
    }
    if (!fresh || (*path && strcmp(*path, fresh) == 0))
        return true;
    const char *copy = tm_arena_copy(memory, tm_slice_of(fresh)).ptr;
    *path = copy ? copy : *path;
    return copy != NULL;
}

static bool follow_paths(struct collector *collector, const struct collector_config *fresh, struct secret_paths *paths)
{
    struct tm_arena *memory = &collector->path_memory;
    bool whole = follow_path(memory, &paths->upstream_token, fresh->upstream_token_path, "--upstream-token-file");
    for (enum http_role role = 0; role < HTTP_ROLE_COUNT; role++) {
        char flag[32];
        snprintf(flag, sizeof flag, "--%s-token-file", http_role_name(role));
        whole &= follow_path(memory, &paths->tokens.of[role], fresh->token_paths.of[role], flag);
    }
    if (!collector->tls && fresh->tls_certificate_path) {
        tm_log("to begin with TLS takes a restart");
        return false;
    }
    whole &= follow_path(memory, &paths->certificate, fresh->tls_certificate_path, "--tls-cert");
    return follow_path(memory, &paths->key, fresh->tls_key_path, "--tls-key") && whole;
}

bool collector_reload(struct collector *collector, const struct collector_config *fresh)
{
    struct secret_paths *used = &collector->paths, tried = *used;
    struct tm_error err = {""};
    bool whole = !fresh || follow_paths(collector, fresh, &tried);
    if (reloaded(http_tokens_reload(collector->tokens, &tried.tokens, &err), "tokens", &err, &whole))
        used->tokens = tried.tokens;
    if (reloaded(reload_upstream_token(collector, tried.upstream_token, &err), "upstream token", &err, &whole))
        used->upstream_token = tried.upstream_token;
    if (collector->tls &&
        reloaded(http_tls_reload(collector->tls, tried.certificate, tried.key, &err), "certificate", &err, &whole)) {
        used->certificate = tried.certificate;
        used->key = tried.key;
    }
    if (fresh)
        reloaded(findings_set_rules(collector->api.findings, fresh->detect_rules, &err), "[detect] sections", &err,
                 &whole);
    return whole;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    struct api *api = &collector->api;
    collector->stopping = true;
    dispatch_close(api->dispatch);
    findings_close(api->findings);
    finding_series_free(&collector->finding_series);
    history_close(api->history);
    ingest_stop(api->ingest);
    forward_free(api->forward);
    ingest_close(api->ingest);
    store_close(api->store);
    db_close(api->db);
    if (collector->socket >= 0)
        close(collector->socket);
    http_tls_close(collector->tls);
    http_tokens_close(collector->tokens);
    free(collector->upstream_token);
    tm_arena_free(&collector->path_memory);
    free(collector);
}
