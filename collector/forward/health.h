/* health.h: how forwarding to one target goes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

struct forward_health {
    const char *target;     /* its address, without secrets */
    int64_t failing_for_ms; /* how long every request has failed or been refused; 0 when the last was accepted */
    struct tm_error cause;  /* of the last of those */
    bool is_refusing;       /* that refusal was final, so its samples do not wait */
    int64_t waiting_bytes;
    int64_t overflowed_ago_ms; /* since samples were last dropped for want of --forward-buffer; INT64_MAX if never */
};
