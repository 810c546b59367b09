#include "why/answer/answer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* These keep an answer's JSON within the 64 KiB that a collector takes. */
enum { MAX_NAME_BYTES = 200, MAX_NOTE_BYTES = 600, MAX_STACKS_BYTES = 48 << 10, FRAME_KEY_BYTES = 90 };

static const double NEGLIGIBLE_SHARE = 0.02;

void why_answer_free(struct why_answer *answer)
{
    tm_arena_free(&answer->texts);
}

const char *why_answer_keep(struct why_answer *answer, const char *name)
{
    if (!name)
        return NULL;
    return tm_arena_printf(&answer->texts, "%.*s%s", MAX_NAME_BYTES, name, strlen(name) > MAX_NAME_BYTES ? "..." : "");
}

struct why_suspect *why_answer_add_suspect(struct why_answer *answer, double bytes_per_second)
{
    size_t rank = 0;
    while (rank < answer->suspect_count && answer->suspects[rank].bytes_per_second >= bytes_per_second)
        rank++;
    if (rank == WHY_MAX_SUSPECTS || !(bytes_per_second > 0))
        return NULL;

    answer->suspect_count = TM_MIN(answer->suspect_count + 1, WHY_MAX_SUSPECTS);
    struct why_suspect *suspect = &answer->suspects[rank];
    memmove(suspect + 1, suspect, (answer->suspect_count - rank - 1) * sizeof *suspect);
    *suspect = (struct why_suspect){.bytes_per_second = bytes_per_second};
    return suspect;
}

void why_answer_add_note(struct why_answer *answer, const char *format, ...)
{
    char text[MAX_NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const char *note = tm_arena_copy(&answer->texts, tm_slice_of(text)).ptr;
    if (note && answer->note_count < WHY_MAX_NOTES)
        answer->notes[answer->note_count++] = note;
}

struct tm_text why_suggested_time(double seconds)
{
    struct tm_text time;
    snprintf(time.text, sizeof time.text, "%.0fm", fmin(ceil(seconds / 60), 60));
    return time;
}

void why_answer_add_method(struct why_answer *answer, const char *name)
{
    if (name && answer->method_count < WHY_MAX_METHODS)
        answer->methods[answer->method_count++] = name;
}

static size_t frame_bytes(const struct why_frame *frame)
{
    const char *const texts[] = {frame->function, frame->file, frame->module, frame->build_id};
    size_t bytes = FRAME_KEY_BYTES;
    for (size_t i = 0; i < TM_COUNT(texts); i++)
        bytes += tm_slice_of(texts[i]).len;
    return bytes;
}

/* Every suspect keeps its innermost frames. */
static void shorten_stacks(struct why_answer *answer)
{
    size_t bytes = 0;
    for (size_t depth = 0; depth < WHY_MAX_FRAMES; depth++) {
        for (struct why_suspect *suspect = answer->suspects; suspect < answer->suspects + answer->suspect_count;
             suspect++) {
            bytes += depth < suspect->frame_count ? frame_bytes(&suspect->frames[depth]) : 0;
            if (bytes > MAX_STACKS_BYTES)
                suspect->frame_count = TM_MIN(suspect->frame_count, depth);
        }
    }
}

void why_answer_settle(struct why_answer *answer, double bytes_per_second)
{
    double named = 0;
    for (size_t i = 0; i < answer->suspect_count; i++)
        named += answer->suspects[i].bytes_per_second;
    answer->bytes_per_second = bytes_per_second;

    size_t kept = 0;
    for (; kept < answer->suspect_count; kept++) {
        struct why_suspect *suspect = &answer->suspects[kept];
        suspect->share = suspect->bytes_per_second / TM_MAX(named, bytes_per_second);
        if (suspect->share < NEGLIGIBLE_SHARE)
            break;
    }
    answer->suspect_count = kept;
    shorten_stacks(answer);

    /* A small leak that is certain does not explain a large growth. */
    double confirmed_share = 0;
    for (size_t i = 0; i < kept; i++)
        confirmed_share += answer->suspects[i].confirmed ? answer->suspects[i].share : 0;
    answer->verdict = kept && answer->suspects[0].confirmed && confirmed_share >= 1.0 / 3 ? WHY_FOUND : WHY_CANDIDATES;
}
