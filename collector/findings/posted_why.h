/* posted_why.h: reads what a reporter posts once it has examined a leak. No I/O. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { WHY_ANSWER_MAX_BYTES = 64 * 1024 };

struct posted_why {
    struct tm_buffer finding; /* its id */
    int64_t pid;
    struct tm_buffer member;   /* for the evidence: "why":{...} or "why_error":"..." */
    struct tm_buffer sentence; /* for the summary; empty unless it names a suspect */
};

/* TM_INVALID names what is wrong. The caller frees *out, also after a failure. */
enum tm_status posted_why_parse(struct tm_slice body, struct tm_slice host, struct posted_why *out,
                                struct tm_error *err);
void posted_why_free(struct posted_why *answer);
