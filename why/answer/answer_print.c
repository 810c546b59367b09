#include "why/answer/answer.h"

#include <inttypes.h>

#include "common/base/printable.h"

enum { SHOWN_FRAMES = 12, MAX_NAME_COLUMN = 48 };

/* Names come from another program, which must not steer the terminal. */
static void add_name(struct tm_buffer *out, const char *name)
{
    tm_buffer_add_printable(out, tm_slice_of(name));
}

static void print_headline(const struct why_answer *answer, struct tm_buffer *out)
{
    add_name(out, answer->program ? answer->program : "the process");
    if (answer->pid)
        tm_buffer_printf(out, " (pid %" PRId32 ")", answer->pid);

    struct tm_text watched = tm_human_duration((int64_t)(answer->watched_seconds + 0.5) * 1000);
    if (answer->verdict == WHY_NO_GROWTH)
        tm_buffer_printf(out, " showed no steady growth in %s", watched.text);
    else if (answer->bytes_per_second > 0)
        tm_buffer_printf(out, " grows by %s", tm_human_byte_rate(answer->bytes_per_second).text);
    else
        tm_buffer_printf(out, " could not be judged in %s", watched.text);

    if (answer->suspect_count == 1 && answer->suspects[0].block_bytes)
        tm_buffer_printf(out, ", in blocks of %" PRIu64 " bytes", answer->suspects[0].block_bytes);
    tm_buffer_add_char(out, '\n');
}

static void print_frame(const struct why_frame *frame, size_t name_column, struct tm_buffer *out)
{
    const char *function = frame->function ? frame->function : "?";
    tm_buffer_add_text(out, "       ");
    add_name(out, function);
    tm_buffer_printf(out, "%*s", (int)(name_column - TM_MIN(strlen(function), name_column)) + 3, "");
    if (frame->file) {
        const char *slash = strrchr(frame->file, '/');
        add_name(out, slash ? slash + 1 : frame->file);
        if (frame->line)
            tm_buffer_printf(out, ":%d", frame->line);
    } else {
        add_name(out, frame->module);
        tm_buffer_printf(out, "+0x%" PRIx64, frame->offset);
    }
    if (!frame->function && frame->build_id) {
        tm_buffer_add_text(out, "  build id ");
        add_name(out, frame->build_id);
    }
    tm_buffer_add_char(out, '\n');
}

static void print_suspect(const struct why_suspect *suspect, bool with_size, struct tm_buffer *out)
{
    tm_buffer_printf(out, " %3.0f%%  %s", suspect->share * 100, suspect->confirmed ? "confirmed" : "likely");
    if (suspect->type) {
        tm_buffer_add_text(out, "  ");
        add_name(out, suspect->type);
    }
    if (with_size && suspect->block_bytes)
        tm_buffer_printf(out, "  (blocks of %" PRIu64 " bytes)", suspect->block_bytes);
    tm_buffer_add_char(out, '\n');

    size_t shown = TM_MIN(suspect->frame_count, SHOWN_FRAMES), name_column = 1;
    for (size_t i = 0; i < shown; i++)
        name_column = TM_MAX(name_column, tm_slice_of(suspect->frames[i].function).len);
    for (size_t i = 0; i < shown; i++)
        print_frame(&suspect->frames[i], TM_MIN(name_column, MAX_NAME_COLUMN), out);
    if (shown < suspect->frame_count)
        tm_buffer_add_text(out, "       ...\n");
}

void why_answer_print(const struct why_answer *answer, struct tm_buffer *out)
{
    print_headline(answer, out);
    for (size_t i = 0; i < answer->suspect_count; i++)
        print_suspect(&answer->suspects[i], answer->suspect_count > 1, out);
    for (size_t i = 0; i < answer->note_count; i++) {
        add_name(out, answer->notes[i]);
        tm_buffer_add_char(out, '\n');
    }
}
