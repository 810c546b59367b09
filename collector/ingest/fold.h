/* fold.h: keeps the series that a rule matches, its members, only in memory, and stores their aggregates.
 * Threads: any, but one at a time in fold_store. */
#pragma once

#include "collector/ingest/fold_rule.h"
#include "collector/store/store.h"
#include "common/prom/sample.h"

struct fold;

enum tm_status fold_new(const char *const *rules, size_t rule_count, int64_t now_ms, struct fold **out,
                        struct tm_error *err);
void fold_free(struct fold *fold); /* Accepts NULL. */

/* The first rule that matches packed labels, or NULL. */
const struct fold_rule *fold_match(const struct fold *fold, struct tm_slice labels);
/* Takes a member's sample. One that is no newer than the member's newest changes nothing, so a push may be repeated. */
enum tm_status fold_add(struct fold *fold, const struct fold_rule *rule, struct tm_slice labels,
                        struct tm_sample sample, int64_t now_ms, struct tm_error *err);
/* Stores no more for this host until it pushes again. */
void fold_forget_host(struct fold *fold, struct tm_slice host);
/* Stores each aggregate at now_ms, or a staleness marker when its last member has gone, and waits for the commit. */
enum tm_status fold_store(struct fold *fold, struct store *store, int64_t now_ms, struct tm_error *err);
