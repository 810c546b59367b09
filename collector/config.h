/* config.h: the collector's flags. */
#pragma once

#include "collector/http/server.h"
#include "collector/http/tokens.h"
#include "common/flags/flags.h"

struct collector_config {
    const char *listen;
    const char *name;
    const char *db_path;
    int64_t retention_ms;
    uint64_t max_db_bytes;
    bool has_retention; /* this and the next: it was given */
    bool has_max_db_bytes;
    bool trim_now;

    int64_t min_interval_ms;
    uint64_t source_rate;
    uint64_t source_series;
    uint64_t max_sources;
    struct flag_list fold_rules;
    int64_t fold_interval_ms;

    uint64_t query_workers;
    uint64_t query_queue;
    int64_t query_timeout_ms;

    int64_t detect_interval_ms;
    int64_t detect_after_ms;
    struct flag_items detect_rules;
    struct flag_list webhooks;
    struct flag_list alertmanagers;
    const char *alert_group_by;

    struct http_token_paths token_paths;
    const char *tls_certificate_path;
    const char *tls_key_path;
    const char *url_prefix;
    const char *public_url;
    struct flag_list allowed_hosts;
    bool insecure;
    struct http_limits limits;

    struct flag_list forward_urls;
    uint64_t forward_buffer_bytes;
    const char *engine_url;
    const char *upstream_token_path;
    const char *upstream_ca_path;
    struct flag_list upstream_headers;
};

extern const struct flag_command collector_program;
