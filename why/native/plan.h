/* plan.h: what one round of the tracer arms, and what for. */
#pragma once

#include "why/native/tracer_state.h"

enum plan_purpose {
    PLAN_FAULTS,
    PLAN_SURVEY,
    PLAN_RELEASE,
    PLAN_SIZE, /* the entry of a followed site's function, for the size of the call that is about to return */
    PLAN_FOLLOW,
};

struct plan {
    struct round round; /* without events, it is a rest */
    bool keeps_rings;   /* the threads switch seldom enough for their rings to stay open afterwards */
    struct plan_item {
        enum plan_purpose purpose;
        const struct allocator_function *function; /* NULL for faults */
        size_t site;                               /* the number of the one that is followed */
    } items[ROUND_MAX_EVENTS];                     /* numbered as the round's events */
};

/* Pays into the accounts what is due, and chooses the next round. */
void plan_make(struct tracer *tracer, const struct class_growth *growth, bool early, struct plan *plan);
/* Once it has run: charges the accounts, and notes how often each event came. */
void plan_settle(struct tracer *tracer, const struct plan *plan);
void plan_open_accounts(struct tracer *tracer);
