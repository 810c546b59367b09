/* ledger.h: the findings, and what people have been told about them, as one pass leaves them. No I/O.
 *
 *     the ledger before ─┐
 *     what was seen ─────┼─▶ ledger_advance ─▶ the ledger after, whose notices hold the messages to send
 *     the mutes ─────────┘
 *
 * A live collector saves each ledger and sends its messages; a backtest only prints them. So the two cannot disagree,
 * and people are still told when nothing can be saved. Threads: one at a time. */
#pragma once

#include "collector/detect/detection.h"
#include "collector/findings/mutes.h"
#include "collector/findings/notices.h"
#include "collector/findings/retired.h"

/* A zeroed one is empty. All that it points to lives in its arena. */
struct ledger {
    struct finding_list findings; /* the open ones, and those that resolved lately */
    struct notice_list notices;
    bool is_unsaved; /* then events and ends that the database lacks are carried into the next ledger */
    struct tm_arena arena;
};

_Static_assert(FINDING_KINDS <= 32, "a set of kinds is the bits of an unsigned");

struct ledger_pass {
    int64_t now_ms;
    int64_t interval_ms; /* between passes; 0 if they have no schedule */
    int64_t after_ms;    /* --detect-after */
    struct finding_list seen;
    unsigned unjudged_kinds; /* a bit for each; their findings stay as they are */
    struct mute_list mutes;
    struct retired_hosts retired;
    const struct audience *audience; /* NULL: there is nobody to tell */
};

/* Sets pass->seen, which borrows from them, and adds to pass->unjudged_kinds. */
void ledger_take_sightings(struct ledger_pass *pass, const struct sightings *sightings);
/* Reorders pass->seen. *after borrows nothing, and the caller frees it, also after a failure. */
enum tm_status ledger_advance(const struct ledger *before, const struct ledger_pass *pass, struct ledger *after,
                              struct tm_error *err);
void ledger_release(struct ledger *ledger);

/* For how long a resolved finding and an ended notice are remembered. */
int64_t ledger_memory_ms(int64_t after_ms);

/* Copies them, and all that they point to, into the arena. */
enum tm_status ledger_copy_findings(const struct ledger *ledger, bool with_resolved, struct tm_arena *arena,
                                    struct finding_list *out, struct tm_error *err);
/* The open ones as detectors know them: with the id of their present labels. */
enum tm_status ledger_copy_for_detectors(const struct ledger *ledger, struct tm_arena *arena, struct finding_list *out,
                                         struct tm_error *err);
/* NULL without one. */
struct finding *ledger_find(const struct ledger *ledger, struct tm_slice id);
enum tm_status ledger_resolve_host(struct ledger *ledger, struct tm_slice host, int64_t now_ms, struct tm_error *err);
