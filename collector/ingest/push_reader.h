/* push_reader.h: one body while it is being read. Its samples go into a batch for the store. Its other effects wait
 * until that is on disk, or are taken back; only its metadata is kept once it has proved well formed. Threads: one at a
 * time. */
#pragma once

#include "collector/ingest/fold.h"
#include "collector/ingest/live_set.h"
#include "collector/ingest/metadata.h"
#include "collector/ingest/push_request.h"
#include "collector/store/batch.h"

/* Memory that one push leaves to the next. A zeroed struct is ready for use. */
struct push_scratch {
    struct tm_buffer labels;   /* packed: the members' so far, then those of the series at hand */
    struct tm_buffer metadata; /* entries that lie in the body */
};

struct push {
    struct store_batch *batch;
    struct live_set *live; /* NULL without a series limit */
    struct fold *fold;     /* NULL without rules */
    struct tm_slice host_scope;
    struct metadata *metadata;
    struct push_scratch *scratch;
    int64_t now_ms;

    /* The store knows a spelling only under the key that it was given with. Each format and host scope has its own, so
     * a series that is found has passed the check of its host before. */
    unsigned spelling_key;
    bool is_text;
    struct tm_buffer members;       /* samples to fold */
    struct tm_buffer member_labels; /* theirs, once the body is read */
    struct tm_buffer joined;        /* hashes of the series that this push made live */
    uint64_t samples;
    int64_t last_text_time_ms;
    size_t series_read;            /* of remote write, for errors to say where */
    struct ingest_outcome outcome; /* without what the store will decide */
};

/* On success the caller submits the batch, and otherwise frees it. */
enum tm_status push_read(struct push *push, enum ingest_format format, struct tm_slice body, struct tm_error *err);
/* Ends any push that was read, and needs neither its batch nor its scratch. If `status` says that it was stored, folds
 * its members; if not, frees the places that its series took. Returns the status of the whole. */
enum tm_status push_settle(struct push *push, enum tm_status status, struct tm_error *err);
void push_scratch_free(struct push_scratch *scratch);
