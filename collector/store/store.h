/* store.h: every sample that the collector keeps. docs/storage.md has the layout.
 *
 *     push ─▶ journal/ ─▶ head/ ─ seal ─▶ segment/ ─ merge ─▶ larger segment
 *
 * Each folder builds only on those before it: format (the codecs), cursor (what reading any source needs), head,
 * segment, state (what they all share), journal, read, upkeep (seals, merges and expiry), repair (check and salvage).
 *
 * Write through batch.h, read through scan.h, and follow what is written through feed.h.
 * Threads: any thread may call anything here, apart from store_close. */
#pragma once

#include "collector/db/db.h"
#include "collector/store/state/options.h"
#include "common/prom/matchers.h"
#include "common/prom/metric.h"

struct store;

/* Replays the journal. On a read-only db it starts no thread, and serves scans alone. */
enum tm_status store_open(struct db *db, const struct store_options *options, struct store **out, struct tm_error *err);
/* Completes the batches already submitted, seals the head and shrinks the file. No scan or feed may be open.
 * Accepts NULL. */
void store_close(struct store *store);

/* Fails, with the cause, from a failed commit until the store finds that it can write again. */
enum tm_status store_ready(struct store *store, struct tm_error *err);

/* What an operator should be told of. A zeroed struct is a store in good health. */
struct store_health {
    int64_t disk_free_bytes; /* for pushes: without the reserve */
    int64_t full_in_ms;      /* at the rate at which the disk has been filling; 0 when no end is in sight */
    bool is_refusing;        /* pushes, as the disk is full or failing */
    struct tm_error refusal;
    int64_t damaged_places; /* where samples cannot be read, or were lost to damage */
    /* A shorter retention or a smaller size limit is about to free history, unless the old value is given again. */
    int64_t trim_in_ms; /* 0: none */
    int64_t trim_bytes;
};

/* It reads no table, so it also works on a full or damaged disk. */
struct store_health store_health(struct store *store);
/* The wall clock, unless that has just jumped: for whatever expires. */
int64_t store_now_ms(const struct store *store);
/* How often damaged data has been skipped, by the replay or by scans that are closed, plus the losses on record. */
int64_t store_damage_count(struct store *store);
void store_report(struct store *store, const struct metric_sink *sink);

/* Removes every sample stored so far of the series that name this host, as model/dialect.h tells. Those that it relays
 * for one of the other hosts stay, and so do later pushes. */
enum tm_status store_purge(struct store *store, struct tm_slice host, const struct tm_slice *relayed,
                           size_t relayed_count, struct tm_error *err);

/* Does now what the store's own thread does in its time: seals (if `seal`, whatever the head's size), merges,
 * expires, and gives free pages back. */
enum tm_status store_maintain(struct store *store, bool seal, struct tm_error *err);
