/* answer.h: what an examination found, and the forms in which it leaves. It holds names, sizes and counts, and nothing
 * else of the process's memory. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/text/json.h"
#include "common/text/units.h"

enum { WHY_MAX_SUSPECTS = 8, WHY_MAX_FRAMES = 24, WHY_MAX_NOTES = 8, WHY_MAX_METHODS = 8 };

enum why_verdict {
    WHY_NO_GROWTH,
    WHY_CANDIDATES, /* it grows, or may, but the largest suspect is not confirmed */
    WHY_FOUND,
};

/* What is not known is NULL or 0. */
struct why_frame {
    const char *function;
    const char *file;
    int line;
    const char *module;
    const char *build_id;
    uint64_t offset; /* as addr2line takes it */
};

struct why_suspect {
    double bytes_per_second;
    double share;
    bool confirmed; /* its own blocks were seen to stay */
    uint64_t block_bytes;
    const char *type;
    struct why_frame frames[WHY_MAX_FRAMES]; /* innermost first */
    size_t frame_count;
};

struct why_answer {
    int32_t pid;
    const char *program;
    const char *runtime;
    enum why_verdict verdict;
    double bytes_per_second;
    double watched_seconds;

    struct why_suspect suspects[WHY_MAX_SUSPECTS]; /* the largest first */
    size_t suspect_count;
    const char *methods[WHY_MAX_METHODS];
    size_t method_count;
    const char *notes[WHY_MAX_NOTES];
    size_t note_count;

    struct tm_arena texts;
};

void why_answer_free(struct why_answer *answer);

/* A copy that lasts as long as the answer, cut to the length of a long name. NULL for NULL, and without memory. */
const char *why_answer_keep(struct why_answer *answer, const char *name);
/* Makes room for a suspect of that size, in its rank, and returns it to be filled. NULL if it is not among the largest.
 * The pointer is good until the next call. */
struct why_suspect *why_answer_add_suspect(struct why_answer *answer, double bytes_per_second);
void why_answer_add_note(struct why_answer *answer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* For a note: at least so long, as --for takes it, up to its limit of an hour. */
struct tm_text why_suggested_time(double seconds);
/* Borrows the name. */
void why_answer_add_method(struct why_answer *answer, const char *name);
/* Once all suspects are in: drops the negligible ones, and sets the shares and the verdict. */
void why_answer_settle(struct why_answer *answer, double bytes_per_second);

/* One object, as docs/why.md describes it. */
void why_answer_write_json(const struct why_answer *answer, struct tm_json *json);
/* Reads that object, such as a finding's evidence.why, into a zeroed answer. Free it either way. */
enum tm_status why_answer_read_json(struct tm_slice text, struct why_answer *answer, struct tm_error *err);
/* Appends lines for people. Control characters in names become '?'. */
void why_answer_print(const struct why_answer *answer, struct tm_buffer *out);
/* Appends a gzipped profile.proto, whose values are the growth while the process was watched. */
enum tm_status why_answer_write_pprof(const struct why_answer *answer, struct tm_buffer *out, struct tm_error *err);
