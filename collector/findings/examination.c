#include "collector/findings/examination.h"

#include <jansson.h>
#include <math.h>

#include "collector/findings/findings_state.h"
#include "model/labels.h"

/* A reply may be lost, or the reporter restarted while it watches. */
enum { MOST_ASKS = 3, ASK_AGAIN_MINUTES = 15 };
enum { MAX_DEPTH = 8, MAX_NAME_BYTES = 200 };

static bool is_on(const struct finding *finding, struct tm_slice host)
{
    return host.len && !finding->resolved_ms && tm_slice_equal(labels_get(finding->labels, TM_SLICE(LABEL_HOST)), host);
}

static bool is_due(const struct finding *finding, struct tm_slice host, int64_t now_ms)
{
    const struct examination *examination = &finding->examination;
    return finding->kind == FINDING_LEAK && finding->sightings > 0 && is_on(finding, host) &&
           labels_get(finding->labels, TM_SLICE(LABEL_PROGRAM)).len && !*examination->member &&
           examination->asks < MOST_ASKS &&
           (examination->asks == 0 || now_ms - examination->asked_ms >= TM_MINUTES(ASK_AGAIN_MINUTES));
}

static void ask(struct finding *finding, int64_t now_ms, struct tm_buffer *out)
{
    json_t *evidence = json_loads(finding->evidence, 0, NULL);
    finding->examination.pid = json_integer_value(json_array_get(json_object_get(evidence, "pids"), 0));
    finding->examination.asks++;
    finding->examination.asked_ms = now_ms;
    json_decref(evidence);
    tm_buffer_printf(out, "why %s %lld %.*s\n", finding->id.text, (long long)finding->examination.pid,
                     TM_SLICE_ARG(labels_get(finding->labels, TM_SLICE(LABEL_PROGRAM))));
}

/* It changes only members that are never saved, and so needs no change_lock. */
bool examination_ask(struct findings *findings, struct tm_slice host, struct tm_buffer *out)
{
    if (pthread_mutex_trylock(&findings->ledger_lock) != 0)
        return false;
    struct finding_list all = findings->ledger.findings;
    struct finding *chosen = NULL;
    int64_t now_ms = findings_now_ms(findings);
    for (size_t i = 0; i < all.count; i++)
        if (is_due(&all.items[i], host, now_ms) && (!chosen || finding_order_by_urgency(&all.items[i], chosen) < 0))
            chosen = &all.items[i];
    if (chosen)
        ask(chosen, now_ms, out);
    pthread_mutex_unlock(&findings->ledger_lock);
    return chosen != NULL;
}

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
    return tm_slice_take(&text, MAX_NAME_BYTES);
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

/* Under both locks. */
static enum tm_status attach(struct ledger *ledger, struct tm_slice host, const json_t *answer, struct tm_error *err)
{
    struct finding *finding = ledger_find(ledger, text_of(answer, "finding"));
    if (!finding || !is_on(finding, host) || !finding->examination.asks || *finding->examination.member ||
        (finding->examination.pid && finding->examination.pid != json_integer_value(json_object_get(answer, "pid"))))
        return tm_fail(err, TM_NOT_FOUND, "no answer about that finding and process is awaited from this host");

    const json_t *why = json_object_get(answer, "why");
    struct tm_buffer member = {0}, sentence = {0};
    tm_buffer_add_text(&member, why ? "\"why\":" : "\"why_error\":");
    member.failed |= json_dump_callback(why ? why : json_object_get(answer, "error"), append_json, &member,
                                        JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) != 0;
    write_sentence(why, host, &sentence);
    struct examination done = {.member = tm_arena_copy(&ledger->arena, tm_buffer_slice(&member)).ptr,
                               .sentence = tm_arena_copy(&ledger->arena, tm_buffer_slice(&sentence)).ptr,
                               .is_news = sentence.len > 0};
    bool whole = done.member && done.sentence && !member.failed && !sentence.failed;
    if (whole)
        finding->examination = done;
    tm_buffer_free(&member);
    tm_buffer_free(&sentence);
    return whole ? TM_OK : tm_fail_memory(err);
}

static enum tm_status check_answer(json_t *answer, struct tm_error *err)
{
    const json_t *why = json_object_get(answer, "why");
    if (!json_is_string(json_object_get(answer, "finding")))
        return tm_fail(err, TM_INVALID, "finding: expected the id that was asked about");
    if (why ? !json_is_object(why) : !json_is_string(json_object_get(answer, "error")))
        return tm_fail(err, TM_INVALID, "expected an object as \"why\", or a sentence as \"error\"");
    return is_shallow(answer, 0) ? TM_OK : tm_fail(err, TM_INVALID, "nested deeper than the limit of %d", MAX_DEPTH);
}

enum tm_status examination_answer(struct findings *findings, struct tm_slice host, struct tm_slice body,
                                  struct tm_error *err)
{
    if (body.len > EXAMINATION_MAX_ANSWER_BYTES)
        return tm_fail(err, TM_INVALID, "the body is over the limit of %d bytes", EXAMINATION_MAX_ANSWER_BYTES);
    json_error_t error;
    json_t *answer = json_loadb(body.len ? body.ptr : "", body.len, 0, &error);
    enum tm_status status =
        answer ? check_answer(answer, err) : tm_fail(err, TM_INVALID, "the body is not JSON: %s", error.text);
    if (status == TM_OK) {
        pthread_mutex_lock(&findings->change_lock);
        pthread_mutex_lock(&findings->ledger_lock);
        status = attach(&findings->ledger, host, answer, err);
        pthread_mutex_unlock(&findings->ledger_lock);
        /* If this fails, the next pass saves it. */
        if (status == TM_OK)
            findings_save(findings, NULL);
        pthread_mutex_unlock(&findings->change_lock);
    }
    json_decref(answer);
    return status;
}
