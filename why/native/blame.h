/* blame.h: shares the measured growth out among the suspects, by the strength of the evidence against each.
 *
 * The growth is known by size class. Those whose blocks stay claim their part first, then those whose blocks seem to,
 * then whoever else allocates a size that is still unexplained. What is left goes to C++ classes that multiply, to the
 * code that first touched pages which remain, and at last to bare sizes.
 *
 * Blocks that live longer than we watch look like leaked ones. But then more is claimed than has grown, so a suspect is
 * confirmed only if the growth cannot be explained without it. */
#pragma once

#include "why/answer/answer.h"
#include "why/native/tracer_state.h"

struct blame_evidence {
    const struct tracer *tracer;
    const struct tally *by_size, *by_class;
    struct class_growth growth;
    int64_t start_ns, now_ns;
    /* In a runtime with a heap of its own, faults and mappings point at whoever happened to extend that heap. */
    bool only_malloc;
};

/* Adds suspects to the answer. False without memory. */
bool blame_assign(const struct blame_evidence *evidence, struct why_answer *answer);
