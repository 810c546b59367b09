#include "collector/forward/receiver_reply.h"

enum { QUOTED_BYTES = 160, SEARCHED_BYTES = 4096 };

/* For the statuses 400 and 409. The first that is found in the reply decides. */
static const struct {
    const char *words;
    enum reply_meaning answer;
} phrases[] = {
    {"unsupported path requested", REPLY_LATER}, /* VictoriaMetrics */
    {"err-mimir-distributor-max", REPLY_KEPT_NONE},
    {"err-mimir-", REPLY_KEPT_PART},
    {"series limit", REPLY_KEPT_PART}, /* Cortex, and Mimir before 2.2 */
};

/* Prometheus's reply is one of these and no more. Version 2.42 gives the last with status 500. */
static bool is_prometheus_refusal(struct tm_slice text)
{
    return tm_slice_starts_with(text, "out of order sample") || tm_slice_starts_with(text, "out of bounds") ||
           tm_slice_starts_with(text, "duplicate sample for timestamp") || tm_slice_starts_with(text, "too old sample");
}

static bool is_web_page(struct tm_slice text)
{
    return tm_slice_contains(text, "<html") || tm_slice_is_ignoring_case(tm_slice_take_word(&text), "<!doctype");
}

static enum reply_meaning classify(int status, struct tm_slice text)
{
    if (status / 100 == 2)
        return is_web_page(text) ? REPLY_LATER : REPLY_ACCEPTED;
    if (status == 413 || ((status == 400 || status == 500) && is_prometheus_refusal(text)))
        return REPLY_KEPT_NONE;
    if (status == 500)
        return REPLY_CHOKED;
    /* A wrong token or path can be mended, and nothing need be lost meanwhile. */
    if (status != 400 && status != 409 && status != 422)
        return REPLY_LATER;
    for (size_t i = 0; i < TM_COUNT(phrases); i++)
        if (tm_slice_contains(text, phrases[i].words))
            return phrases[i].answer;
    return REPLY_REFUSED;
}

enum reply_meaning receiver_reply_meaning(const struct tm_fetch_reply *reply, struct tm_error *cause)
{
    struct tm_slice text = tm_slice_trim(reply->body);
    text.len = TM_MIN(text.len, SEARCHED_BYTES);
    enum reply_meaning answer = classify(reply->status, text);

    size_t length = 0;
    while (length < TM_MIN(text.len, QUOTED_BYTES) && text.ptr[length] >= ' ' && text.ptr[length] <= '~')
        length++;
    text.len = length;
    if (answer != REPLY_ACCEPTED && reply->status / 100 == 2)
        tm_error_set(cause, "the address answers with a web page, so it is not one for remote write");
    else if (answer != REPLY_ACCEPTED)
        tm_error_set(cause, "HTTP %d %.*s", reply->status, TM_SLICE_ARG(text));
    return answer;
}
