#include "collector/findings/posted_why.h"

#include <jansson.h>
#include <math.h>

enum { MAX_DEPTH = 8, MAX_NAME_BYTES = 200 };

/* The answer goes out within other JSON, whose readers have limits of their own. */
static bool is_shallow(json_t *value, int depth) /* NOLINT(misc-no-recursion): it ends at MAX_DEPTH */
{
    bool shallow = depth < MAX_DEPTH;
    for (size_t i = 0; shallow && i < json_array_size(value); i++)
        shallow = is_shallow(json_array_get(value, i), depth + 1);
    for (void *at = json_object_iter(value); shallow && at; at = json_object_iter_next(value, at))
        shallow = is_shallow(json_object_iter_value(at), depth + 1);
    return shallow;
}

static struct tm_slice text_of(const json_t *object, const char *key)
{
    struct tm_slice text = tm_slice_of(json_string_value(json_object_get(object, key)));
    struct tm_slice taken = tm_slice_take(&text, MAX_NAME_BYTES);
    while (!tm_utf8_valid(taken))
        taken.len--;
    return taken;
}

/* "Subscription, allocated in subscribe (bus.cc:41)" */
static void write_suspect(const json_t *suspect, struct tm_buffer *out)
{
    const json_t *stack = json_object_get(suspect, "stack"), *frame = json_array_get(stack, 0);
    for (size_t i = json_array_size(stack); i-- > 0;)
        frame = text_of(json_array_get(stack, i), "function").len ? json_array_get(stack, i) : frame;
    struct tm_slice type = text_of(suspect, "type"), function = text_of(frame, "function");
    tm_buffer_printf(out, "%.*s%s", TM_SLICE_ARG(type), !frame ? "" : type.len ? ", allocated in " : "allocated in ");
    if (frame && !function.len)
        tm_buffer_printf(out, "%.*s+0x%llx", TM_SLICE_ARG(text_of(frame, "module")),
                         (unsigned long long)json_integer_value(json_object_get(frame, "offset")));
    tm_buffer_add_slice(out, function);
    if (text_of(frame, "file").len)
        tm_buffer_printf(out, " (%.*s:%lld)", TM_SLICE_ARG(text_of(frame, "file")),
                         (long long)json_integer_value(json_object_get(frame, "line")));
}

/* Nothing unless the answer names a suspect. */
static void write_sentence(const json_t *why, struct tm_slice host, struct tm_buffer *out)
{
    const json_t *suspect = json_array_get(json_object_get(why, "suspects"), 0);
    double share = json_number_value(json_object_get(suspect, "share"));
    if (!(share > 0 && share <= 1) ||
        (!text_of(suspect, "type").len && !json_array_size(json_object_get(suspect, "stack"))))
        return;
    tm_buffer_printf(out, "On %.*s, %.0f%% of the growth is %s", TM_SLICE_ARG(host), floor(100 * share + 1e-9),
                     tm_slice_is(text_of(suspect, "confidence"), "confirmed") ? "" : "likely ");
    write_suspect(suspect, out);
    tm_buffer_add_char(out, '.');
}

static int append_json(const char *text, size_t length, void *buffer)
{
    tm_buffer_add(buffer, text, length);
    return 0;
}

static enum tm_status take_answer(json_t *body, struct tm_slice host, struct posted_why *out, struct tm_error *err)
{
    const json_t *why = json_object_get(body, "why"), *error = json_object_get(body, "error");
    if (!json_is_string(json_object_get(body, "finding")))
        return tm_fail(err, TM_INVALID, "finding: expected the id that was asked about");
    if (why ? !json_is_object(why) : !json_is_string(error))
        return tm_fail(err, TM_INVALID, "expected an object as \"why\", or a sentence as \"error\"");
    if (!is_shallow(body, 0))
        return tm_fail(err, TM_INVALID, "nested deeper than the limit of %d", MAX_DEPTH);

    tm_buffer_add_slice(&out->finding, text_of(body, "finding"));
    out->pid = json_integer_value(json_object_get(body, "pid"));
    tm_buffer_add_text(&out->member, why ? "\"why\":" : "\"why_error\":");
    size_t start = out->member.len;
    /* Fifteen digits keep 0.97 from growing a tail, but round the largest numbers up to no number at all. */
    out->member.failed |= json_dump_callback(why ? why : error, append_json, &out->member,
                                             JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) != 0;
    write_sentence(why, host, &out->sentence);
    if (out->finding.failed || out->member.failed || out->sentence.failed)
        return tm_fail_memory(err);
    json_t *again = json_loadb(out->member.data + start, out->member.len - start, JSON_DECODE_ANY, NULL);
    enum tm_status status = again ? TM_OK : tm_fail(err, TM_INVALID, "a number is out of range");
    json_decref(again);
    return status;
}

enum tm_status posted_why_parse(struct tm_slice body, struct tm_slice host, struct posted_why *out,
                                struct tm_error *err)
{
    *out = (struct posted_why){0};
    if (body.len > WHY_ANSWER_MAX_BYTES)
        return tm_fail(err, TM_INVALID, "the body is over the limit of %d bytes", WHY_ANSWER_MAX_BYTES);
    json_error_t error;
    json_t *parsed = json_loadb(body.len ? body.ptr : "", body.len, 0, &error);
    enum tm_status status =
        parsed ? take_answer(parsed, host, out, err) : tm_fail(err, TM_INVALID, "the body is not JSON: %s", error.text);
    json_decref(parsed);
    return status;
}

void posted_why_free(struct posted_why *answer)
{
    tm_buffer_free(&answer->finding);
    tm_buffer_free(&answer->member);
    tm_buffer_free(&answer->sentence);
}
