/* health.h: how forwarding to one target goes. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

struct forward_health {
    const char *target;     /* its address, without secrets */
    int64_t failing_for_ms; /* how long every request has failed or been refused; 0 when the last was accepted */
    struct tm_error cause;  /* of the last of those */
    int64_t waiting_bytes;
    int64_t lost_rows; /* of the journal, since the start, for want of --forward-buffer */
};
