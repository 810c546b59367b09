/* The answer as pprof's profile.proto. Each suspect is a sample, and each of its frames a location with one line.
 * A type becomes the innermost frame, so that a suspect without a stack still has a name. */
#include "why/answer/answer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/gzip.h"
#include "common/base/map.h"
#include "common/base/varint.h"

/* Field numbers, by message. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING };
enum { PROFILE_DURATION_NANOS = 10 };
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATION_ID = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum { MAPPING_ID = 1, MAPPING_FILENAME = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING_ID, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION_ID = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILENAME = 4 };

struct pprof_writer {
    struct tm_buffer profile;
    struct tm_map strings;
    struct tm_map modules;
    uint64_t location_count;
};

static void add_number(struct tm_buffer *message, unsigned field, uint64_t value)
{
    tm_buffer_add_varint(message, field << 3);
    tm_buffer_add_varint(message, value);
}

static void add_bytes(struct tm_buffer *message, unsigned field, struct tm_slice bytes)
{
    tm_buffer_add_varint(message, field << 3 | 2);
    tm_buffer_add_sized(message, bytes);
}

/* Frees the inner message. */
static void add_message(struct tm_buffer *outer, unsigned field, struct tm_buffer *inner)
{
    add_bytes(outer, field, tm_buffer_slice(inner));
    outer->failed |= inner->failed;
    tm_buffer_free(inner);
}

static void add_string(struct pprof_writer *writer, struct tm_buffer *message, unsigned field, const char *text)
{
    size_t index = tm_map_add(&writer->strings, tm_slice_of(text));
    message->failed |= index == TM_MAP_NONE;
    add_number(message, field, index);
}

static uint64_t mapping_id(struct pprof_writer *writer, const struct why_frame *frame)
{
    size_t known = writer->modules.count;
    size_t index = tm_map_add(&writer->modules, tm_slice_of(frame->module));
    writer->profile.failed |= index == TM_MAP_NONE;
    if (index == known) {
        struct tm_buffer mapping = {0};
        add_number(&mapping, MAPPING_ID, index + 1);
        add_string(writer, &mapping, MAPPING_FILENAME, frame->module);
        add_string(writer, &mapping, MAPPING_BUILD_ID, frame->build_id);
        add_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
        add_message(&writer->profile, PROFILE_MAPPING, &mapping);
    }
    return index + 1;
}

static uint64_t add_location(struct pprof_writer *writer, const struct why_frame *frame)
{
    uint64_t id = ++writer->location_count;
    char unnamed[256];
    snprintf(unnamed, sizeof unnamed, "%s+0x%" PRIx64, frame->module ? frame->module : "", frame->offset);

    struct tm_buffer function = {0}, line = {0}, location = {0};
    add_number(&function, FUNCTION_ID, id);
    add_string(writer, &function, FUNCTION_NAME, frame->function ? frame->function : unnamed);
    add_string(writer, &function, FUNCTION_FILENAME, frame->file);
    add_message(&writer->profile, PROFILE_FUNCTION, &function);

    add_number(&line, LINE_FUNCTION_ID, id);
    add_number(&line, LINE_NUMBER, (uint64_t)frame->line);
    add_number(&location, LOCATION_ID, id);
    if (frame->module)
        add_number(&location, LOCATION_MAPPING_ID, mapping_id(writer, frame));
    add_number(&location, LOCATION_ADDRESS, frame->offset);
    add_message(&location, LOCATION_LINE, &line);
    add_message(&writer->profile, PROFILE_LOCATION, &location);
    return id;
}

static void add_sample(struct pprof_writer *writer, const struct why_suspect *suspect, double seconds)
{
    struct tm_buffer sample = {0}, label = {0};
    if (suspect->type || !suspect->frame_count) {
        const struct why_frame leaf = {.function = suspect->type ? suspect->type : "(unknown)"};
        add_number(&sample, SAMPLE_LOCATION_ID, add_location(writer, &leaf));
    }
    for (size_t i = 0; i < suspect->frame_count; i++)
        add_number(&sample, SAMPLE_LOCATION_ID, add_location(writer, &suspect->frames[i]));
    add_number(&sample, SAMPLE_VALUE, (uint64_t)llround(suspect->bytes_per_second * seconds));
    add_string(writer, &label, LABEL_KEY, "confidence");
    add_string(writer, &label, LABEL_STRING, suspect->confirmed ? "confirmed" : "likely");
    add_message(&sample, SAMPLE_LABEL, &label);
    add_message(&writer->profile, PROFILE_SAMPLE, &sample);
}

enum tm_status why_answer_write_pprof(const struct why_answer *answer, struct tm_buffer *out, struct tm_error *err)
{
    struct pprof_writer writer = {0};
    writer.profile.failed = tm_map_add(&writer.strings, TM_SLICE("")) == TM_MAP_NONE; /* the format wants it first */

    struct tm_buffer value_type = {0};
    add_string(&writer, &value_type, VALUE_TYPE_TYPE, "growth");
    add_string(&writer, &value_type, VALUE_TYPE_UNIT, "bytes");
    add_message(&writer.profile, PROFILE_SAMPLE_TYPE, &value_type);
    add_number(&writer.profile, PROFILE_DURATION_NANOS, (uint64_t)(answer->watched_seconds * 1e9));
    for (size_t i = 0; i < answer->suspect_count; i++)
        add_sample(&writer, &answer->suspects[i], answer->watched_seconds);
    for (size_t i = 0; i < writer.strings.count; i++)
        add_bytes(&writer.profile, PROFILE_STRING, writer.strings.keys[i]);

    enum tm_status status =
        writer.profile.failed ? tm_fail_memory(err) : tm_gzip(tm_buffer_slice(&writer.profile), out, err);
    tm_buffer_free(&writer.profile);
    tm_map_free(&writer.strings);
    tm_map_free(&writer.modules);
    return status;
}
