/* examination.h: asks a reporter where a leak's growth comes from, and keeps its answer with the finding.
 *
 *     a push, with X-Tidemark-Why: ready   ─▶   200, and the line: why 9b1f... 4120 broker
 *     POST /api/v1/why {"finding":"9b1f...","pid":4120,"why":{...}}, or "error":"..." in place of "why"
 *
 * Threads: any. */
#pragma once

#include "collector/findings/findings.h"

/* Appends that line, if the host has a leak that is due to be examined. It never waits. */
bool examination_ask(struct findings *findings, struct tm_slice host, struct tm_buffer *out);
/* TM_INVALID for a malformed body, and TM_NOT_FOUND unless that host was asked about that process and has yet to
 * answer. */
enum tm_status examination_answer(struct findings *findings, struct tm_slice host, struct tm_slice body,
                                  struct tm_error *err);
