/* programs.h: the groups that processes are summed into, one for each user, program and version.
 *
 * Their number is bounded, and what does not fit is summed into the program "[other]". A group whose last member has
 * gone is not reported, but keeps its counters for as long as its place is not needed. */
#pragma once

#include "reporter/naming/identity.h"
#include "reporter/samples.h"

enum { PROGRAM_SERIES = 15 };

struct program {
    uint64_t hash;
    const char *user; /* these three lie in `names` */
    const char *name;
    const char *version;

    size_t members;
    uint32_t joined_pass; /* when it last went from no member to one */
    uint32_t emptied_pass;

    uint64_t cpu_ticks;
    uint64_t faults;
    uint64_t starts;
    uint64_t exits;

    /* Summed anew in each pass. One member's absent figure makes the sum absent. */
    struct program_sums {
        uint64_t resident_bytes;
        uint64_t anonymous_bytes;
        uint64_t proportional_bytes;
        uint64_t private_bytes;
        uint64_t swap_bytes;
        uint64_t virtual_bytes;
        uint64_t largest_anonymous_bytes;
        uint64_t forked;
        uint64_t oldest_start_ticks;
        uint64_t newest_start_ticks;
    } sums;

    struct program_mappings {
        struct tm_buffer list; /* a sized name and a varint of bytes for each, largest first */
        size_t count;
        uint32_t read_pass; /* 0: never */
        uint32_t tried_pass;
        bool due;
        bool stirred; /* a member's memory has moved since */
    } mappings;

    char names[];
};

struct programs {
    struct program **items; /* the first is "[other]" */
    size_t count;
    size_t capacity;
    size_t limit;
};

/* False without memory. */
bool programs_init(struct programs *programs, size_t limit);
void programs_free(struct programs *programs);

/* The group for an identity. The last tenth of the places is kept for large processes, so that a crowd of small
 * programs cannot hide one that matters. NULL without memory. */
struct program *programs_find(struct programs *programs, const struct identity *identity, bool large);

static inline bool programs_is_overflow(const struct programs *programs, const struct program *program)
{
    return program == programs->items[0];
}

/* Sets a group's labels for the samples that follow, and `extra` after them. */
void program_label(const struct program *program, const struct label *extra, size_t extra_count,
                   struct samples *samples);
