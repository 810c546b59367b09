/* programs.h: the groups that processes are summed into, one for each identity.
 *
 * Their number is bounded, and what does not fit is summed into the program "[other]". A group whose last member has
 * gone is not reported, but keeps its counters for as long as its place is not needed. */
#pragma once

#include "reporter/naming/identity.h"
#include "reporter/samples.h"

/* What a program usually has. */
enum { PROGRAM_SERIES = 18 };

struct program {
    uint64_t hash;
    uint64_t namesake_hash;                 /* of all but the version */
    const char *parts[IDENTITY_PART_COUNT]; /* these lie in `names` */
    const char *origin;
    const char *shown_name; /* the name, after as much of the origin as tells it from its namesakes */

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
        uint64_t proportional_anonymous_bytes;
        uint64_t private_bytes;
        uint64_t swap_bytes;
        uint64_t virtual_bytes;
        uint64_t largest_anonymous_bytes;
        uint64_t largest_shared_bytes;
        uint64_t largest_heap_bytes; /* of the members that have one, as is its limit */
        uint64_t heap_limit_bytes;
        uint64_t most_descriptors;
        uint64_t most_threads;
        uint64_t threads;
        uint64_t zombies;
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
        bool outdated; /* a member's memory has moved since */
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

/* For a group that has got its first member. While two run that differ only in origin, each gets the end of that
 * before its name, and keeps it: server.js becomes shop/server.js and billing/server.js. */
void programs_tell_from_namesakes(struct programs *programs, struct program *program);

static inline bool programs_is_overflow(const struct programs *programs, const struct program *program)
{
    return program == programs->items[0];
}

/* Sets a group's labels for the samples that follow, and `extra` after them. */
void program_label(const struct program *program, const struct label *extra, size_t extra_count,
                   struct samples *samples);
