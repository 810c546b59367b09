#include "collector/forward/remote_writer.h"

#include "collector/forward/receiver_reply.h"
#include "collector/ingest/remote_write.h"
#include "common/base/log.h"

#include <snappy-c.h>
#include <stdlib.h>

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5 * 1000,
    LONGEST_RETRY_AFTER_MS = 5 * 60 * 1000,
    REFUSAL_LOG_INTERVAL_MS = 60 * 1000,

    /* VictoriaMetrics answers some seconds before it writes, and loses those in a crash. So what was accepted just
     * before a target seems to have crashed is sent once more. */
    RESEND_WINDOW_MS = 20 * 1000,
    RESEND_BYTES = 16 * 1024 * 1024,

    MAX_CHOKES = 5, /* server errors for one request, each followed by another that is accepted */
    /* For one request whose refusal may not be of the whole: further halving might never get anything accepted. */
    MAX_HALVINGS = 64,
    /* Old samples are often refused one and all, and finding that out singly would hold up the current ones. */
    COARSEST_PARTS = 16,
    METADATA_PER_REQUEST = 500,
};

/* A request without series, compressed. */
#define EMPTY_REQUEST ((struct tm_slice){"", 1})

struct accepted_body {
    struct accepted_body *next;
    int64_t accepted_ms;
    size_t size;
    char bytes[];
};

struct sample_span {
    const struct store_feed_sample *samples;
    size_t count;
};

/* The search for the samples at fault in one request. */
struct halving {
    bool of_old_samples;
    size_t halvings;
    size_t grain; /* a refused span of this size is skipped whole; it doubles while old samples keep being refused */
    size_t coarsest_grain;
};

static void forget_oldest(struct remote_writer *writer)
{
    struct accepted_body *body = writer->oldest_accepted;
    writer->oldest_accepted = body->next;
    writer->accepted_bytes -= body->size;
    free(body);
}

static void remember(struct remote_writer *writer, struct tm_slice bytes)
{
    int64_t now_ms = tm_monotonic_ms(writer->link.clock);
    while (writer->oldest_accepted && (now_ms - writer->oldest_accepted->accepted_ms > RESEND_WINDOW_MS ||
                                       writer->accepted_bytes + bytes.len > RESEND_BYTES))
        forget_oldest(writer);

    struct accepted_body *body = malloc(sizeof *body + bytes.len);
    if (!body)
        return;
    *body = (struct accepted_body){.accepted_ms = now_ms, .size = bytes.len};
    memcpy(body->bytes, bytes.ptr, bytes.len);
    if (writer->oldest_accepted)
        writer->newest_accepted->next = body;
    else
        writer->oldest_accepted = body;
    writer->newest_accepted = body;
    writer->accepted_bytes += bytes.len;
}

static enum reply_meaning post(struct remote_writer *writer, struct tm_slice body, int64_t *retry_after_ms,
                               struct tm_error *err)
{
    struct tm_fetch_reply reply = {0};
    enum reply_meaning answer = REPLY_LATER;
    if (writer->link.post(writer->link.context, body, &reply, err) == TM_OK)
        answer = receiver_reply_meaning(&reply, err);
    else
        reply = (struct tm_fetch_reply){0};
    /* A crash between two requests shows only in the connection. One lost every time is a short idle timeout. */
    if (reply.status == 0 || reply.status == 502 || (reply.connection_was_lost && !writer->lost_connection)) {
        writer->in_doubt = true;
        writer->address_works = false;
    }
    writer->address_works |= answer == REPLY_ACCEPTED;
    writer->lost_connection = reply.connection_was_lost;
    *retry_after_ms = TM_MIN(reply.retry_after_ms, LONGEST_RETRY_AFTER_MS);
    return answer;
}

static bool accepts(struct remote_writer *writer, struct tm_slice body)
{
    struct tm_error ignored;
    return post(writer, body, &(int64_t){0}, &ignored) == REPLY_ACCEPTED;
}

/* Posts the body, and works out who is to blame for a failure. Never gives REPLY_CHOKED. */
static enum reply_meaning try_once(struct remote_writer *writer, struct tm_slice body, unsigned *chokes,
                                   int64_t *retry_after_ms, struct tm_error *err)
{
    enum reply_meaning answer = post(writer, body, retry_after_ms, err);
    /* What refuses even an empty request is not the address of a receiver. */
    if (answer == REPLY_REFUSED && !writer->address_works && !accepts(writer, EMPTY_REQUEST))
        answer = REPLY_LATER;
    /* An empty request needs no disk, so only samples can show that the target is sound. */
    if (answer == REPLY_CHOKED) {
        const struct accepted_body *known = writer->oldest_accepted ? writer->newest_accepted : NULL;
        *chokes = known && accepts(writer, (struct tm_slice){known->bytes, known->size}) ? *chokes + 1 : 0;
        answer = *chokes >= MAX_CHOKES ? REPLY_KEPT_NONE : REPLY_LATER;
    }

    if (answer == REPLY_LATER && !writer->is_down)
        tm_log("forwarding to %s fails, and will be tried again: %s", writer->link.name, err->message);
    if (answer != REPLY_LATER && writer->is_down)
        tm_log("forwarding to %s works again", writer->link.name);
    writer->is_down = answer == REPLY_LATER;
    writer->failed_requests += answer == REPLY_LATER;
    writer->link.note_trouble(writer->link.context, answer == REPLY_ACCEPTED ? NULL : err);
    return answer;
}

static bool back_off(const struct remote_writer *writer, int64_t *backoff_ms, int64_t retry_after_ms)
{
    /* At random, so that many collectors do not return to one engine at the same moment. */
    int64_t pause_ms = *backoff_ms / 2 + (int64_t)(tm_random_seed() % (uint64_t)(*backoff_ms / 2));
    *backoff_ms = TM_MIN(*backoff_ms * 2, LONGEST_PAUSE_MS);
    return writer->link.pause(writer->link.context, TM_MAX(pause_ms, retry_after_ms));
}

/* Gets an answer for the body, and sends again whatever comes into doubt meanwhile. REPLY_LATER only when the link
 * gives up. */
static enum reply_meaning deliver(struct remote_writer *writer, struct tm_slice body, struct tm_error *err)
{
    enum reply_meaning answer = REPLY_LATER;
    int64_t backoff_ms = FIRST_PAUSE_MS;
    unsigned chokes = 0;
    for (;;) {
        const struct accepted_body *doubted = writer->in_doubt ? writer->oldest_accepted : NULL;
        if (!doubted && answer != REPLY_LATER)
            break;
        struct tm_error ignored;
        int64_t retry_after_ms = 0;
        enum reply_meaning latest = doubted ? try_once(writer, (struct tm_slice){doubted->bytes, doubted->size},
                                                       &chokes, &retry_after_ms, &ignored)
                                            : (answer = try_once(writer, body, &chokes, &retry_after_ms, err));
        if (latest == REPLY_LATER && !back_off(writer, &backoff_ms, retry_after_ms))
            return REPLY_LATER;
        if (latest != REPLY_LATER)
            chokes = 0;
        if (latest != REPLY_LATER && doubted)
            forget_oldest(writer);
    }
    writer->in_doubt = false;
    if (answer == REPLY_ACCEPTED)
        remember(writer, body);
    return answer;
}

static bool compress(struct remote_writer *writer)
{
    tm_buffer_clear(&writer->packed);
    size_t size = snappy_max_compressed_length(writer->plain.len);
    if (writer->plain.failed || !tm_buffer_reserve(&writer->packed, size) ||
        snappy_compress(writer->plain.data, writer->plain.len, writer->packed.data, &size) != SNAPPY_OK)
        return false;
    writer->packed.len = size;
    return true;
}

static bool encode(struct remote_writer *writer, struct sample_span span)
{
    struct tm_sample run[256];
    tm_buffer_clear(&writer->plain);
    for (size_t i = 0; i < span.count;) {
        struct tm_slice labels = span.samples[i].labels;
        size_t count = 0;
        for (; i < span.count && count < TM_COUNT(run) && span.samples[i].labels.ptr == labels.ptr; i++)
            run[count++] = (struct tm_sample){span.samples[i].time_ms, span.samples[i].value};
        remote_write_add_series(&writer->plain, labels, run, count);
    }
    return compress(writer);
}

static void log_refusal(struct remote_writer *writer, const struct tm_error *cause)
{
    int64_t now_ms = tm_monotonic_ms(writer->link.clock);
    if (now_ms < writer->next_log_ms)
        return;
    writer->next_log_ms = now_ms + REFUSAL_LOG_INTERVAL_MS;
    tm_log("%s refuses some samples, which are skipped: %s", writer->link.name, cause->message);
}

static bool is_worth_halving(const struct halving *halving, enum reply_meaning answer, size_t count)
{
    if (answer == REPLY_KEPT_PART || count <= halving->grain)
        return false;
    return (answer == REPLY_KEPT_NONE && !halving->of_old_samples) || halving->halvings < MAX_HALVINGS;
}

/* The recursion is as deep as the logarithm of a request's size. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool send_span(struct remote_writer *writer, struct sample_span span, struct halving *halving)
{
    while (!encode(writer, span))
        if (!writer->link.pause(writer->link.context, LONGEST_PAUSE_MS))
            return false;
    struct tm_error err;
    enum reply_meaning answer = deliver(writer, tm_buffer_slice(&writer->packed), &err);
    if (answer == REPLY_LATER)
        return false;
    if (answer == REPLY_ACCEPTED) {
        writer->sent_samples += span.count;
        halving->grain = 1;
        return true;
    }
    if (is_worth_halving(halving, answer, span.count)) {
        size_t half = span.count / 2;
        halving->halvings++;
        return send_span(writer, (struct sample_span){span.samples, half}, halving) &&
               send_span(writer, (struct sample_span){span.samples + half, span.count - half}, halving);
    }
    *(answer == REPLY_KEPT_PART && span.count > 1 ? &writer->partial_samples : &writer->refused_samples) += span.count;
    if (halving->of_old_samples)
        halving->grain = TM_MIN(2 * span.count, halving->coarsest_grain);
    log_refusal(writer, &err);
    return true;
}

static int by_series(const struct store_feed_sample *a, const struct store_feed_sample *b)
{
    return ((uintptr_t)a->labels.ptr > (uintptr_t)b->labels.ptr) -
           ((uintptr_t)a->labels.ptr < (uintptr_t)b->labels.ptr);
}

static int by_time(const struct store_feed_sample *a, const struct store_feed_sample *b)
{
    return (a->time_ms > b->time_ms) - (a->time_ms < b->time_ms);
}

static int by_series_and_time(const void *a, const void *b)
{
    return by_series(a, b) ? by_series(a, b) : by_time(a, b);
}

static int by_time_and_series(const void *a, const void *b)
{
    return by_time(a, b) ? by_time(a, b) : by_series(a, b);
}

bool remote_writer_send(struct remote_writer *writer, struct holdback_queue *queue, enum holdback_kind kind)
{
    /* In order of time, those that are too old for the target lie together. */
    bool is_old = kind != HOLDBACK_CURRENT;
    if (queue->count)
        qsort(queue->samples, queue->count, sizeof *queue->samples, is_old ? by_time_and_series : by_series_and_time);
    for (size_t start = 0; start < queue->count;) {
        struct sample_span span = {queue->samples + start, 0};
        for (size_t bytes = 0; start < queue->count && span.count < REMOTE_WRITER_REQUEST_SAMPLES &&
                               bytes < REMOTE_WRITER_REQUEST_LABEL_BYTES;
             start++)
            bytes += span.samples[span.count++].labels.len;
        struct halving halving = {
            .of_old_samples = is_old, .grain = 1, .coarsest_grain = span.count / COARSEST_PARTS + 1};
        if (!send_span(writer, span, &halving))
            return false;
    }
    return true;
}

bool remote_writer_send_metadata(struct remote_writer *writer, const struct metadata_entry *entries, size_t count)
{
    for (size_t start = 0; start < count; start += METADATA_PER_REQUEST) {
        tm_buffer_clear(&writer->plain);
        for (size_t i = start; i < TM_MIN(count, start + METADATA_PER_REQUEST); i++)
            remote_write_add_metadata(&writer->plain, &entries[i]);
        struct tm_error ignored;
        if (!compress(writer) || post(writer, tm_buffer_slice(&writer->packed), &(int64_t){0}, &ignored) == REPLY_LATER)
            return false;
    }
    return true;
}

void remote_writer_free(struct remote_writer *writer)
{
    while (writer->oldest_accepted)
        forget_oldest(writer);
    tm_buffer_free(&writer->plain);
    tm_buffer_free(&writer->packed);
}
