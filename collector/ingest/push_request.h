/* push_request.h: a push as it comes in, and what became of it. */
#pragma once

#include "collector/ingest/accounts.h"

enum {
    INGEST_MAX_BYTES = 64 * 1024 * 1024, /* of a push, once inflated */
    INGEST_MAX_SAMPLES = 4000000,
};

enum ingest_format { INGEST_TEXT, INGEST_OPENMETRICS, INGEST_REMOTE_WRITE_1, INGEST_REMOTE_WRITE_2 };

struct ingest_request {
    struct tm_slice source;
    struct tm_slice host_scope; /* see host_scope.h */
    enum ingest_format format;
    struct tm_slice body; /* inflated */
    bool counts_exactly;  /* see store_batch_count_exactly */
};

struct ingest_outcome {
    struct accounts accounts; /* of this push alone */
    uint64_t exemplars;       /* that remote write carried; none is kept */
};
