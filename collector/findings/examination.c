#include "collector/findings/examination.h"

#include <jansson.h>

#include "collector/findings/findings_state.h"
#include "collector/findings/posted_why.h"
#include "model/labels.h"

/* A reply may be lost, or the reporter or the program restarted meanwhile. */
enum { MOST_ASKS = 3, ASK_AGAIN_MINUTES = 15 };

static bool is_on(const struct finding *finding, struct tm_slice host)
{
    return host.len && !finding->resolved_ms && tm_slice_equal(labels_get(finding->labels, TM_SLICE(LABEL_HOST)), host);
}

static bool is_answer(const char *member)
{
    return tm_slice_starts_with(tm_slice_of(member), "\"why\":");
}

static bool is_due(const struct finding *finding, struct tm_slice host, int64_t now_ms)
{
    const struct examination *examination = &finding->examination;
    return finding->kind == FINDING_LEAK && finding->sightings > 0 && is_on(finding, host) &&
           labels_get(finding->labels, TM_SLICE(LABEL_PROGRAM)).len && !is_answer(examination->member) &&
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

/* Under both locks. */
static enum tm_status attach(struct ledger *ledger, struct tm_slice host, const struct posted_why *answer,
                             struct tm_error *err)
{
    struct finding *finding = ledger_find(ledger, tm_buffer_slice(&answer->finding));
    if (!finding || !is_on(finding, host) || !finding->examination.asks ||
        (finding->examination.pid && finding->examination.pid != answer->pid))
        return tm_fail(err, TM_NOT_FOUND, "no answer about that finding and process is awaited from this host");
    struct examination done = {.member = tm_arena_copy(&ledger->arena, tm_buffer_slice(&answer->member)).ptr,
                               .sentence = tm_arena_copy(&ledger->arena, tm_buffer_slice(&answer->sentence)).ptr,
                               .is_news = answer->sentence.len > 0};
    if (!done.member || !done.sentence)
        return tm_fail_memory(err);
    if (!is_answer(done.member)) {
        done.asks = finding->examination.asks;
        done.asked_ms = finding->examination.asked_ms;
        done.pid = finding->examination.pid;
    }
    finding->examination = done;
    return TM_OK;
}

enum tm_status examination_answer(struct findings *findings, struct tm_slice host, struct tm_slice body,
                                  struct tm_error *err)
{
    struct posted_why answer;
    enum tm_status status = posted_why_parse(body, host, &answer, err);
    if (status == TM_OK) {
        pthread_mutex_lock(&findings->change_lock);
        pthread_mutex_lock(&findings->ledger_lock);
        status = attach(&findings->ledger, host, &answer, err);
        pthread_mutex_unlock(&findings->ledger_lock);
        /* If this fails, the next pass saves it. */
        if (status == TM_OK)
            findings_save(findings, NULL);
        pthread_mutex_unlock(&findings->change_lock);
    }
    posted_why_free(&answer);
    return status;
}
