#include "collector/forward/sender.h"

#include "collector/ingest/remote_write.h"
#include "common/base/log.h"

#include <snappy-c.h>
#include <stdlib.h>

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5 * 1000,
    LONGEST_RETRY_AFTER_MS = 5 * 60 * 1000,
    REFUSAL_LOG_INTERVAL_MS = 60 * 1000,
    QUOTED_REPLY_BYTES = 160,

    /* VictoriaMetrics answers some seconds before it writes, and loses those in a crash. So what was accepted just
     * before a target seems to have crashed is sent once more. */
    RESEND_WINDOW_MS = 20 * 1000,
    RESEND_BYTES = 16 * 1024 * 1024,

    /* Old samples are often refused one and all, and finding that out singly would hold up the current ones. */
    HALVINGS_OF_OLD_SAMPLES = 4,
};

enum answer { ANSWER_ACCEPTED, ANSWER_REFUSED, ANSWER_LATER };

struct sender_body {
    struct sender_body *next;
    int64_t accepted_ms;
    size_t size;
    char bytes[];
};

struct span {
    const struct store_feed_sample *samples;
    size_t count;
};

static void forget_oldest(struct sender *sender)
{
    struct sender_body *body = sender->oldest_accepted;
    sender->oldest_accepted = body->next;
    sender->accepted_bytes -= body->size;
    free(body);
}

static void remember(struct sender *sender, struct tm_slice bytes)
{
    int64_t now_ms = tm_monotonic_ms(sender->link.clock);
    while (sender->oldest_accepted && (now_ms - sender->oldest_accepted->accepted_ms > RESEND_WINDOW_MS ||
                                       sender->accepted_bytes + bytes.len > RESEND_BYTES))
        forget_oldest(sender);

    struct sender_body *body = malloc(sizeof *body + bytes.len);
    if (!body)
        return;
    *body = (struct sender_body){.accepted_ms = now_ms, .size = bytes.len};
    memcpy(body->bytes, bytes.ptr, bytes.len);
    if (sender->oldest_accepted)
        sender->newest_accepted->next = body;
    else
        sender->oldest_accepted = body;
    sender->newest_accepted = body;
    sender->accepted_bytes += bytes.len;
}

/* Only these blame the samples. A wrong token or path can be mended, and nothing need be lost meanwhile. */
static bool is_refusal(int status)
{
    return status == 400 || status == 409 || status == 413 || status == 422;
}

static void describe(const struct tm_fetch_reply *reply, struct tm_error *err)
{
    struct tm_slice rest = tm_slice_trim(reply->body);
    size_t length = 0;
    while (length < TM_MIN(rest.len, QUOTED_REPLY_BYTES) && rest.ptr[length] >= ' ' && rest.ptr[length] <= '~')
        length++;
    rest.len = length;
    tm_error_set(err, "HTTP %d %.*s", reply->status, TM_SLICE_ARG(rest));
}

static enum answer try_once(struct sender *sender, struct tm_slice body, int64_t *retry_after_ms, struct tm_error *err)
{
    struct tm_fetch_reply reply = {0};
    enum answer answer = ANSWER_LATER;
    if (sender->link.post(sender->link.context, body, &reply, err) != TM_OK)
        reply = (struct tm_fetch_reply){0};
    else if (reply.status / 100 == 2)
        answer = ANSWER_ACCEPTED;
    else
        describe(&reply, err);
    if (is_refusal(reply.status))
        answer = ANSWER_REFUSED;
    /* A crash between two requests shows only in the connection. One lost every time is a short idle timeout. */
    if (reply.status == 0 || reply.status == 502 || (reply.connection_was_lost && !sender->lost_connection))
        sender->in_doubt = true;
    sender->lost_connection = reply.connection_was_lost;
    *retry_after_ms = TM_MIN(reply.retry_after_ms, LONGEST_RETRY_AFTER_MS);

    if (answer == ANSWER_LATER && !sender->is_down)
        tm_log("forwarding to %s fails, and will be tried again: %s", sender->link.name, err->message);
    if (answer != ANSWER_LATER && sender->is_down)
        tm_log("forwarding to %s works again", sender->link.name);
    sender->is_down = answer == ANSWER_LATER;
    sender->failed_requests += answer == ANSWER_LATER;
    return answer;
}

static bool back_off(const struct sender *sender, int64_t *backoff_ms, int64_t retry_after_ms)
{
    /* At random, so that many collectors do not return to one engine at the same moment. */
    int64_t pause_ms = *backoff_ms / 2 + (int64_t)(tm_random_seed() % (uint64_t)(*backoff_ms / 2));
    *backoff_ms = TM_MIN(*backoff_ms * 2, LONGEST_PAUSE_MS);
    return sender->link.pause(sender->link.context, TM_MAX(pause_ms, retry_after_ms));
}

/* Gets an answer for the body, and sends again whatever comes into doubt meanwhile. ANSWER_LATER only when the link
 * gives up. */
static enum answer deliver(struct sender *sender, struct tm_slice body, struct tm_error *err)
{
    enum answer answer = ANSWER_LATER;
    int64_t backoff_ms = FIRST_PAUSE_MS;
    for (;;) {
        const struct sender_body *doubted = sender->in_doubt ? sender->oldest_accepted : NULL;
        if (!doubted && answer != ANSWER_LATER)
            break;
        struct tm_error ignored;
        int64_t retry_after_ms = 0;
        enum answer latest =
            doubted ? try_once(sender, (struct tm_slice){doubted->bytes, doubted->size}, &retry_after_ms, &ignored)
                    : (answer = try_once(sender, body, &retry_after_ms, err));
        if (latest == ANSWER_LATER && !back_off(sender, &backoff_ms, retry_after_ms))
            return ANSWER_LATER;
        if (latest != ANSWER_LATER && doubted)
            forget_oldest(sender);
    }
    sender->in_doubt = false;
    if (answer == ANSWER_ACCEPTED)
        remember(sender, body);
    return answer;
}

static bool encode(struct sender *sender, struct span span)
{
    struct tm_sample run[256];
    tm_buffer_clear(&sender->plain);
    for (size_t i = 0; i < span.count;) {
        struct tm_slice labels = span.samples[i].labels;
        size_t count = 0;
        for (; i < span.count && count < TM_COUNT(run) && span.samples[i].labels.ptr == labels.ptr; i++)
            run[count++] = (struct tm_sample){span.samples[i].time_ms, span.samples[i].value};
        remote_write_add_series(&sender->plain, labels, run, count);
    }

    tm_buffer_clear(&sender->packed);
    size_t size = snappy_max_compressed_length(sender->plain.len);
    if (sender->plain.failed || !tm_buffer_reserve(&sender->packed, size) ||
        snappy_compress(sender->plain.data, sender->plain.len, sender->packed.data, &size) != SNAPPY_OK)
        return false;
    sender->packed.len = size;
    return true;
}

static void skip(struct sender *sender, size_t count, const struct tm_error *cause)
{
    sender->refused_samples += count;
    int64_t now_ms = tm_monotonic_ms(sender->link.clock);
    if (now_ms < sender->next_log_ms)
        return;
    sender->next_log_ms = now_ms + REFUSAL_LOG_INTERVAL_MS;
    tm_log("%s refuses some samples, which are skipped: %s", sender->link.name, cause->message);
}

/* Prometheus drops a whole request for one sample that it will not have, so a refused request is sent again in halves
 * until only the samples at fault are left. The recursion is as deep as the logarithm of a request's size. */
static bool send_span(struct sender *sender, struct span span, size_t halvings) // NOLINT(misc-no-recursion)
{
    while (!encode(sender, span))
        if (!sender->link.pause(sender->link.context, LONGEST_PAUSE_MS))
            return false;
    struct tm_error err;
    enum answer answer = deliver(sender, tm_buffer_slice(&sender->packed), &err);
    if (answer == ANSWER_REFUSED && span.count > 1 && halvings) {
        size_t half = span.count / 2;
        return send_span(sender, (struct span){span.samples, half}, halvings - 1) &&
               send_span(sender, (struct span){span.samples + half, span.count - half}, halvings - 1);
    }
    if (answer == ANSWER_REFUSED)
        skip(sender, span.count, &err);
    if (answer == ANSWER_ACCEPTED)
        sender->sent_samples += span.count;
    return answer != ANSWER_LATER;
}

static int by_series_and_time(const void *left, const void *right)
{
    const struct store_feed_sample *a = left;
    const struct store_feed_sample *b = right;
    if (a->labels.ptr != b->labels.ptr)
        return (uintptr_t)a->labels.ptr < (uintptr_t)b->labels.ptr ? -1 : 1;
    return (a->time_ms > b->time_ms) - (a->time_ms < b->time_ms);
}

bool sender_send(struct sender *sender, struct holdback_queue *queue, enum holdback_kind kind)
{
    if (queue->count)
        qsort(queue->samples, queue->count, sizeof *queue->samples, by_series_and_time);
    for (size_t start = 0; start < queue->count;) {
        struct span span = {queue->samples + start, 0};
        for (size_t bytes = 0;
             start < queue->count && span.count < SENDER_REQUEST_SAMPLES && bytes < SENDER_REQUEST_LABEL_BYTES; start++)
            bytes += span.samples[span.count++].labels.len;
        if (!send_span(sender, span, kind == HOLDBACK_CURRENT ? SIZE_MAX : HALVINGS_OF_OLD_SAMPLES))
            return false;
    }
    return true;
}

void sender_free(struct sender *sender)
{
    while (sender->oldest_accepted)
        forget_oldest(sender);
    tm_buffer_free(&sender->plain);
    tm_buffer_free(&sender->packed);
}
