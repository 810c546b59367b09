#include "why/answer/answer.h"

#include <jansson.h>
#include <math.h>

static const char *const verdict_names[] = {
    [WHY_NO_GROWTH] = "no_growth",
    [WHY_CANDIDATES] = "candidates",
    [WHY_FOUND] = "found",
};

static void write_known_text(struct tm_json *json, const char *key, const char *text)
{
    if (text)
        tm_json_text(tm_json_key(json, key), text);
}

static void write_known_count(struct tm_json *json, const char *key, uint64_t count)
{
    if (count)
        tm_json_int(tm_json_key(json, key), (int64_t)count);
}

static void write_texts(struct tm_json *json, const char *key, const char *const *texts, size_t count)
{
    tm_json_open(tm_json_key(json, key), '[');
    for (size_t i = 0; i < count; i++)
        tm_json_text(json, texts[i]);
    tm_json_close(json, ']');
}

static void write_frame(struct tm_json *json, const struct why_frame *frame)
{
    tm_json_open(json, '{');
    write_known_text(json, "function", frame->function);
    write_known_text(json, "file", frame->file);
    write_known_count(json, "line", (uint64_t)frame->line);
    write_known_text(json, "module", frame->module);
    write_known_text(json, "build_id", frame->build_id);
    write_known_count(json, "offset", frame->offset);
    tm_json_close(json, '}');
}

static void write_suspect(struct tm_json *json, const struct why_suspect *suspect)
{
    tm_json_open(json, '{');
    tm_json_number(tm_json_key(json, "share"), round(suspect->share * 100) / 100);
    tm_json_text(tm_json_key(json, "confidence"), suspect->confirmed ? "confirmed" : "likely");
    tm_json_number(tm_json_key(json, "bytes_per_second"), round(suspect->bytes_per_second));
    write_known_count(json, "block_bytes", suspect->block_bytes);
    write_known_text(json, "type", suspect->type);
    if (suspect->frame_count) {
        tm_json_open(tm_json_key(json, "stack"), '[');
        for (size_t i = 0; i < suspect->frame_count; i++)
            write_frame(json, &suspect->frames[i]);
        tm_json_close(json, ']');
    }
    tm_json_close(json, '}');
}

void why_answer_write_json(const struct why_answer *answer, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_text(tm_json_key(json, "verdict"), verdict_names[answer->verdict]);
    tm_json_number(tm_json_key(json, "bytes_per_second"), round(answer->bytes_per_second));
    write_known_text(json, "runtime", answer->runtime);
    write_known_count(json, "pid", (uint64_t)answer->pid);
    write_known_text(json, "program", answer->program);
    tm_json_number(tm_json_key(json, "watched_seconds"), round(answer->watched_seconds * 10) / 10);
    write_texts(json, "methods", answer->methods, answer->method_count);
    tm_json_open(tm_json_key(json, "suspects"), '[');
    for (size_t i = 0; i < answer->suspect_count; i++)
        write_suspect(json, &answer->suspects[i]);
    tm_json_close(json, ']');
    write_texts(json, "notes", answer->notes, answer->note_count);
    tm_json_close(json, '}');
}

static const char *read_text(struct why_answer *answer, const json_t *object, const char *key)
{
    return why_answer_keep(answer, json_string_value(json_object_get(object, key)));
}

static double read_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* 0 unless it is a whole number from 1 to the maximum. */
static int64_t read_count(const json_t *object, const char *key, int64_t maximum)
{
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 && count <= maximum ? count : 0;
}

static void read_suspect(struct why_answer *answer, const json_t *object, struct why_suspect *suspect)
{
    const char *confidence = json_string_value(json_object_get(object, "confidence"));
    suspect->confirmed = tm_slice_is(tm_slice_of(confidence), "confirmed");
    suspect->share = read_number(object, "share");
    suspect->bytes_per_second = read_number(object, "bytes_per_second");
    suspect->block_bytes = (uint64_t)read_count(object, "block_bytes", INT64_MAX);
    suspect->type = read_text(answer, object, "type");

    const json_t *stack = json_object_get(object, "stack");
    suspect->frame_count = TM_MIN(json_array_size(stack), WHY_MAX_FRAMES);
    for (size_t i = 0; i < suspect->frame_count; i++) {
        const json_t *frame = json_array_get(stack, i);
        suspect->frames[i] = (struct why_frame){
            .function = read_text(answer, frame, "function"),
            .file = read_text(answer, frame, "file"),
            .line = (int)read_count(frame, "line", INT32_MAX),
            .module = read_text(answer, frame, "module"),
            .build_id = read_text(answer, frame, "build_id"),
            .offset = (uint64_t)read_count(frame, "offset", INT64_MAX),
        };
    }
}

static enum tm_status read_answer(const json_t *root, struct why_answer *answer, struct tm_error *err)
{
    struct tm_slice verdict = tm_slice_of(json_string_value(json_object_get(root, "verdict")));
    size_t known = 0;
    while (known < TM_COUNT(verdict_names) && !tm_slice_is(verdict, verdict_names[known]))
        known++;
    if (known == TM_COUNT(verdict_names))
        return tm_fail(err, TM_INVALID, "the examination has no known verdict");

    answer->verdict = (enum why_verdict)known;
    answer->pid = (int32_t)read_count(root, "pid", INT32_MAX);
    answer->program = read_text(answer, root, "program");
    answer->runtime = read_text(answer, root, "runtime");
    answer->bytes_per_second = read_number(root, "bytes_per_second");
    answer->watched_seconds = fmin(fmax(read_number(root, "watched_seconds"), 0), INT32_MAX);

    const json_t *suspects = json_object_get(root, "suspects");
    answer->suspect_count = TM_MIN(json_array_size(suspects), WHY_MAX_SUSPECTS);
    for (size_t i = 0; i < answer->suspect_count; i++)
        read_suspect(answer, json_array_get(suspects, i), &answer->suspects[i]);

    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(root, "methods"), index, item)
        why_answer_add_method(answer, why_answer_keep(answer, json_string_value(item)));
    json_array_foreach(json_object_get(root, "notes"), index, item) if (json_is_string(item))
        why_answer_add_note(answer, "%s", json_string_value(item));
    return TM_OK;
}

enum tm_status why_answer_read_json(struct tm_slice text, struct why_answer *answer, struct tm_error *err)
{
    json_error_t fault;
    json_t *root = json_loadb(text.ptr, text.len, 0, &fault);
    if (!root)
        return tm_fail(err, TM_INVALID, "the examination is not JSON: %s", fault.text);
    enum tm_status status = read_answer(root, answer, err);
    json_decref(root);
    return status;
}
