/* backtest.h: the notifications that stored history would have caused. It runs the passes of a live collector, with
 * its rules and mutes, on a ledger of its own, and changes and sends nothing. Threads: one at a time for each. */
#pragma once

#include "collector/findings/findings.h"

enum { BACKTEST_MAX_PASSES = 11000, BACKTEST_DEFAULT_PASSES = 500, BACKTEST_MAX_AT_ONCE = 2 };

struct backtest;

struct backtest_request {
    int64_t start_ms;
    int64_t end_ms; /* a time to come is taken for now */
    /* 0 chooses a step that keeps the passes few. A pass that sees something new is then followed by one a
     * --detect-interval later, so that it is confirmed as soon as it would have been. */
    int64_t step_ms;
    const struct selector *selectors; /* only findings that one of them matches count; all, with none */
    size_t selector_count;
    const atomic_bool *cancel;
};

/* The selectors must outlive *out. TM_INVALID for a range that is empty or has too many steps, and TM_BUSY while
 * BACKTEST_MAX_AT_ONCE are open. */
enum tm_status backtest_open(struct findings *findings, const struct backtest_request *request, struct backtest **out,
                             struct tm_error *err);
void backtest_close(struct backtest *backtest); /* Accepts NULL. */

bool backtest_is_done(const struct backtest *backtest);
/* The first pass so far at which anything was reported, or 0. */
int64_t backtest_first_watched_ms(const struct backtest *backtest);
/* Runs the next pass, and writes what a webhook would have got as items of an array. After a failure nothing has
 * changed, and the pass can be tried again. */
enum tm_status backtest_step(struct backtest *backtest, struct tm_json *json, struct tm_error *err);
