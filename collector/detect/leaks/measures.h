/* measures.h: every kind of growth that is looked for. A new one is a row of `measures`. */
#pragma once

#include "collector/detect/kinds.h"
#include "collector/fleet/question.h"

/* Whose growth it can be, from the inside out. A cause is told of the first that accounts for it. */
enum owner {
    OWNER_PROCESS,
    OWNER_PROGRAM,
    OWNER_CGROUP,
    OWNER_WORKLOAD, /* the largest of its containers on a host, which outlives any one pod */
    OWNER_MOUNT,
    OWNER_HOST,
    OWNERS,
};

#define OWNER_BIT(owner) (1U << (owner))

/* Series that split the growth up, of which the one that grew most is named. */
struct measure_part {
    enum subject subject;
    enum quantity quantity;
    const char *label; /* also its field in the evidence */
    const char *words; /* before its name */
};

struct measure {
    enum finding_kind kind;
    const char *name; /* evidence.measure */
    const char *noun; /* what grows, in a sentence */
    enum quantity quantity;
    unsigned owners;
    double least; /* less growth is none */
    struct measure_part part;
    const char *advice; /* where to look, unless the part or the runtime says better */
};

enum { MEASURES_MAX = 12 };

/* Ended by a zeroed row. */
extern const struct measure measures[MEASURES_MAX];

enum subject owner_subject(enum owner owner);
/* What to ask for all the owners of that sort. */
struct question measure_question(const struct measure *measure, enum owner owner);
bool measure_is_bytes(const struct measure *measure);
