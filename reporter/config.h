/* config.h: the reporter's flags, and what they fill. */
#pragma once

#include "common/base/buffer.h"
#include "common/flags/flags.h"

struct reporter_config {
    const char *collector;
    int64_t interval_ms;
    const char *host; /* config_complete() fills it in */
    struct flag_list labels;
    bool once;
    bool check;
    bool list_series;

    const char *spool_dir;
    uint64_t spool_bytes;
    const char *token_file;
    const char *ca_file;
    bool why;
    int64_t why_duration_ms;

    const char *proc_root;
    const char *cgroup_root;
    const char *host_root;
    uint64_t max_series;
    double detail_budget_percent;
    struct flag_items rules; /* of struct rule_text */

    struct flag_list textfiles;
    struct flag_list execs;
    struct flag_list scrapes;
    struct flag_list erlang_nodes;
    const char *erlang_cookie_file;
    struct flag_list htcondor_pools;
    int64_t probe_timeout_ms;
    uint64_t probe_max_bytes;

    struct tm_slice common_labels; /* from config_complete(): host and --label, packed */
};

extern const struct flag_command reporter_command;

/* Derives what no single flag gives, in the flags' memory. A failure is the user's, like that of flags_parse(). */
enum tm_status config_complete(struct flags *parsed, struct tm_error *err);
