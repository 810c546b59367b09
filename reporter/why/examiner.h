/* examiner.h: runs `tidemark why` when the collector asks, one at a time and rarely.
 *
 *     ready ─ the collector asks ─▶ asked ─ the next pass ─▶ running ─▶ answered ─ delivered ─▶ resting ─▶ ready
 *
 * The collector is not trusted to choose what is read: it can only name a process that we report, and nothing of its
 * request but a checked number reaches the command line.
 * Threads: the main one calls examiner_tend(), and the sender's the functions after it. All accept NULL. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/error.h"

/* The process with that id if it is reported under that program, or for id 0 the program's largest. Else 0. */
typedef int32_t examiner_process_finder(void *context, struct tm_slice program, int32_t pid);

struct examiner;

/* Borrows the clock. `tidemark` is looked for beside our own program, and then on PATH. NULL without memory. */
struct examiner *examiner_new(int64_t duration_ms, const struct tm_clock *clock);
/* Ends an examination that is under way. */
void examiner_free(struct examiner *examiner);

/* After each pass: starts the examination that was asked for. */
void examiner_tend(struct examiner *examiner, examiner_process_finder *find, void *context);

bool examiner_is_ready(struct examiner *examiner);
/* The body of a reply to a push: "why FINDING PID PROGRAM". It is ignored if it is anything else, or unless ready. */
void examiner_ask(struct examiner *examiner, struct tm_slice request);
/* The JSON for the collector, borrowed until examiner_delivered(). Empty while there is none. */
struct tm_slice examiner_answer(struct examiner *examiner);
/* Also when it was refused for good. */
void examiner_delivered(struct examiner *examiner);
