/* retired.h: hosts that are gone on purpose. Threads: any. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

struct db;

struct retired_host {
    struct tm_slice name;
    int64_t retired_ms;
};

struct retired_hosts {
    struct retired_host *items; /* by name */
    size_t count;
};

enum tm_status retired_add(struct db *db, struct retired_host host, struct tm_error *err);
/* For a host that has reported again. Does nothing if it has been retired anew since it was loaded. */
enum tm_status retired_remove(struct db *db, struct retired_host host, struct tm_error *err);

/* *out lives in the arena. */
enum tm_status retired_load(struct db *db, struct tm_arena *arena, struct retired_hosts *out, struct tm_error *err);
/* 0 unless it is retired. */
int64_t retired_since_ms(struct retired_hosts retired, struct tm_slice name);
