/* identity.h: which columns of a table, or labels of a log, tell its processes apart.
 *
 * A column does so if its values take turns, as in a b a b. Values that follow each other, as in a a b b, are the
 * phases or restarts of one process. */
#pragma once

#include "analysis/formats/recording.h"
#include "common/base/buffer.h"

/* What a column may be, from the most telling. */
enum identity_role { ROLE_PID, ROLE_PROGRAM, ROLE_PLACE, ROLE_OTHER_TEXT, ROLE_NONE };

/* By its name alone, so never ROLE_OTHER_TEXT. */
enum identity_role identity_role_of(struct tm_slice name);

struct identity_column {
    struct tm_slice name;
    enum identity_role role;
    bool is_certain; /* it tells processes apart whatever its values */
    bool is_chosen;
};

struct identity_rows {
    struct identity_column *columns;
    size_t width;
    struct tm_slice (*cell)(const void *context, size_t place, size_t column);
    const void *context;
};

/* Sets is_chosen. The samples are in order of time; those whose size is NaN are passed over. */
enum tm_status identity_choose(const struct identity_rows *rows, const struct timed_size *samples, size_t count,
                               struct tm_error *err);
/* A row's chosen cells: its pid, and the others joined in `program`, as in "shop/cart". Either may be empty. */
enum tm_status identity_name(const struct identity_rows *rows, size_t place, struct tm_buffer *program,
                             struct tm_slice *pid, struct tm_error *err);
/* Fails if a recording of a finished set still holds several processes. */
enum tm_status identity_check_apart(const struct recording_set *set, struct tm_error *err);
