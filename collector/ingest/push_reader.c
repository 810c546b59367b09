#include "collector/ingest/push_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/ingest/host_scope.h"
#include "collector/ingest/inflate.h"
#include "collector/ingest/remote_write.h"
#include "common/base/map.h"
#include "common/prom/promtext.h"

/* HELP, TYPE and UNIT for as many names as are kept. */
enum { MAX_METADATA_ENTRIES = 3 * METADATA_MAX_NAMES };

enum { USUAL_BYTES_A_SAMPLE = 128, MOST_GUESSES = 64 };

/* The series that the next samples belong to. */
struct push_target {
    struct tm_slice spelling;
    struct store_series *series; /* NULL until the store knows it, which it never does for a member or a refused one */

    /* Without a series: its packed labels are what follows this offset in the scratch. */
    size_t labels_at;
    uint64_t hash;
    const struct fold_rule *rule;
};

struct member_sample {
    const struct fold_rule *rule;
    size_t labels_at;
    size_t labels_length;
    struct tm_sample sample;
};

/* What a scratch buffer holds, as an array. */
#define ITEMS(buffer, type) ((const type *)(const void *)(buffer).data)
#define ITEM_COUNT(buffer, type) ((buffer).len / sizeof(type))

static struct tm_slice labels_of(const struct push *push, const struct push_target *target)
{
    const struct tm_buffer *labels = &push->scratch->labels;
    return (struct tm_slice){labels->data + target->labels_at, labels->len - target->labels_at};
}

static enum tm_status decode_target(struct push *push, struct push_target *target, struct tm_error *err)
{
    struct push_scratch *scratch = push->scratch;
    size_t members = ITEM_COUNT(push->members, struct member_sample);
    const struct member_sample *last = members ? &ITEMS(push->members, struct member_sample)[members - 1] : NULL;
    target->labels_at = scratch->labels.len = last ? last->labels_at + last->labels_length : 0;

    if (push->is_text)
        TM_TRY(promtext_labels(target->spelling, &scratch->labels, err));
    else
        TM_TRY(remote_write_labels(target->spelling, &scratch->labels, err));
    if (push->host_scope.len)
        TM_TRY(host_scope_check(push->host_scope, labels_of(push, target), err));
    target->hash = push->live ? tm_hash(labels_of(push, target), 0) : 0;
    target->rule = push->fold ? fold_match(push->fold, labels_of(push, target)) : NULL;
    return TM_OK;
}

static inline enum tm_status find_target(struct push *push, struct tm_slice spelling, struct push_target *target,
                                         struct tm_error *err)
{
    struct store_series *series = spelling.len ? store_batch_find(push->batch, push->spelling_key, spelling) : NULL;
    *target = (struct push_target){.spelling = spelling, .series = series};
    return series ? TM_OK : decode_target(push, target, err);
}

static bool is_within_series_limit(struct push *push, const struct push_target *target, struct tm_sample sample)
{
    uint64_t hash = target->series ? store_series_hash(target->series) : target->hash;
    enum live_verdict verdict = live_set_admit(push->live, hash, sample, push->now_ms);
    if (verdict == LIVE_JOINED)
        tm_buffer_add(&push->joined, &hash, sizeof hash);
    return verdict != LIVE_REFUSED;
}

static enum tm_status route_sample(struct push *push, struct push_target *target, struct tm_sample sample,
                                   struct tm_error *err)
{
    struct accounts *accounts = &push->outcome.accounts;
    /* A wild time must not pin a member's value or take a place in the live set. Whether it can be stored is for the
     * store to say, which knows when our own clock has stepped back. */
    bool is_wild = sample.time_ms > push->now_ms + STORE_MAX_FUTURE_MS;
    if (is_wild && target->rule) {
        accounts->refused[REFUSED_TOO_NEW]++;
    } else if (push->live && !is_wild && !is_within_series_limit(push, target, sample)) {
        accounts->refused[REFUSED_SERIES_LIMIT]++;
    } else if (target->rule) {
        struct member_sample member = {target->rule, target->labels_at, labels_of(push, target).len, sample};
        tm_buffer_add(&push->members, &member, sizeof member);
        accounts->folded++;
    } else {
        if (!target->series)
            target->series = store_batch_intern(push->batch, push->spelling_key, target->spelling,
                                                labels_of(push, target), sample.value);
        if (!target->series)
            return tm_fail_memory(err);
        store_batch_add(push->batch, target->series, sample.time_ms, sample.value);
    }
    return TM_OK;
}

static inline enum tm_status add_sample(struct push *push, struct push_target *target, struct tm_sample sample,
                                        struct tm_error *err)
{
    if (++push->samples > INGEST_MAX_SAMPLES)
        return tm_fail(err, TM_LIMIT, "the push is over the limit of %d samples", INGEST_MAX_SAMPLES);
    push->outcome.accounts.backlog += sample.time_ms < push->now_ms - BACKLOG_AGE_MS;
    if (!target->series || push->live)
        return route_sample(push, target, sample, err);
    store_batch_add(push->batch, target->series, sample.time_ms, sample.value);
    return TM_OK;
}

static void add_metadata(struct push *push, struct metadata_entry entry)
{
    if (ITEM_COUNT(push->scratch->metadata, struct metadata_entry) < MAX_METADATA_ENTRIES)
        tm_buffer_add(&push->scratch->metadata, &entry, sizeof entry);
}

static enum tm_status add_line(struct push *push, const struct promtext_line *line, struct tm_error *err)
{
    if (line->kind == PROMTEXT_SAMPLE || line->kind == PROMTEXT_STALE) {
        struct push_target target;
        struct tm_sample sample = {line->has_time ? line->time_ms : push->now_ms,
                                   line->kind == PROMTEXT_STALE ? tm_from_bits(TM_STALE_BITS) : line->value};
        push->last_text_time_ms = sample.time_ms;
        TM_TRY(find_target(push, line->series, &target, err));
        return add_sample(push, &target, sample, err);
    }
    /* The usual HELP and then TYPE of one name make one entry, and so one look-up. */
    struct tm_buffer *entries = &push->scratch->metadata;
    struct metadata_entry *last =
        entries->len ? (struct metadata_entry *)(void *)(entries->data + entries->len) - 1 : NULL;
    if (line->kind == PROMTEXT_TYPE && last && last->type == PROMTEXT_UNKNOWN &&
        tm_slice_equal(last->name, line->name)) {
        last->type = line->type;
        return TM_OK;
    }
    struct metadata_entry entry = {.name = line->name};
    if (line->kind == PROMTEXT_TYPE)
        entry.type = line->type;
    else if (line->kind == PROMTEXT_HELP)
        entry.help = line->text;
    else
        entry.unit = line->text;
    add_metadata(push, entry);
    return TM_OK;
}

static enum tm_status read_text(struct push *push, struct tm_slice body, enum promtext_format format,
                                struct tm_error *err)
{
    struct promtext_reader reader = promtext_reader_of(body, format);
    struct promtext_line line;
    enum tm_status status;
    while ((status = promtext_next(&reader, &line, err)) == TM_OK)
        if ((status = add_line(push, &line, err)) != TM_OK)
            return tm_wrap(err, status, "line %zu", reader.line_number);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status add_series(struct push *push, struct remote_write_item *item, struct tm_error *err)
{
    struct push_target target;
    TM_TRY(find_target(push, item->spelling, &target, err));
    for (struct tm_sample sample; item->samples.len;) {
        enum tm_status status = remote_write_next_sample(&item->samples, &sample, err);
        if (status != TM_OK)
            return status == TM_NOT_FOUND ? TM_OK : status;
        TM_TRY(add_sample(push, &target, sample, err));
    }
    return TM_OK;
}

/* Goes on for as long as the series are known and of the usual shape. */
static enum tm_status add_usual_series(struct push *push, struct remote_write_reader *reader, struct tm_error *err)
{
    struct push_target target = {0};
    struct remote_write_guess guesses[MOST_GUESSES];
    /* Few at first, so that little is wasted on a push of new series. */
    for (size_t most = 1;; most = TM_MIN(4 * most, TM_COUNT(guesses))) {
        size_t count = remote_write_guess(reader, guesses, most), right = 0;
        while (right < count &&
               (target.series = store_batch_find(push->batch, push->spelling_key, guesses[right].spelling)))
            TM_TRY(add_sample(push, &target, guesses[right++].sample, err));
        if (right)
            remote_write_skip_past(reader, &guesses[right - 1]);
        push->series_read += right;
        if (right < most)
            return TM_OK;
    }
}

static enum tm_status add_items(struct push *push, struct remote_write_reader *reader, struct tm_error *err)
{
    for (struct remote_write_item item;;) {
        TM_TRY(add_usual_series(push, reader, err));
        TM_TRY(remote_write_next(reader, &item, err));
        if (item.has_metadata)
            add_metadata(push, item.metadata);
        push->series_read += item.has_series;
        enum tm_status status = item.has_series ? add_series(push, &item, err) : TM_OK;
        if (status != TM_OK)
            return tm_wrap(err, status, "series %zu", push->series_read);
    }
}

static enum tm_status read_remote_write(struct push *push, struct tm_slice body, bool version_2, struct tm_error *err)
{
    struct remote_write_reader reader;
    enum tm_status status = remote_write_open(&reader, body, version_2, err);
    if (status == TM_OK)
        status = add_items(push, &reader, err);
    push->samples += reader.histograms;
    push->outcome.accounts.refused[REFUSED_HISTOGRAM] = reader.histograms;
    push->outcome.exemplars = reader.exemplars;
    remote_write_close(&reader);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

/* The text itself, or its unescaped form in `room`. */
static struct tm_slice unescaped(struct tm_slice text, struct tm_buffer *room)
{
    if (text.len == 0 || !memchr(text.ptr, '\\', text.len))
        return text;
    tm_buffer_clear(room);
    promtext_unescape(text, room);
    return tm_buffer_slice(room);
}

static void keep_metadata(const struct push *push, bool is_escaped)
{
    struct tm_buffer name = {0};
    struct tm_buffer help = {0};
    for (size_t i = 0; i < ITEM_COUNT(push->scratch->metadata, struct metadata_entry); i++) {
        struct metadata_entry entry = ITEMS(push->scratch->metadata, struct metadata_entry)[i];
        if (is_escaped) {
            entry.name = unescaped(entry.name, &name);
            entry.help = unescaped(entry.help, &help);
        }
        metadata_set(push->metadata, &entry);
    }
    tm_buffer_free(&name);
    tm_buffer_free(&help);
}

enum tm_status push_read(struct push *push, enum ingest_format format, struct tm_slice body, struct tm_error *err)
{
    struct push_scratch *scratch = push->scratch;
    bool is_text = format == INGEST_TEXT || format == INGEST_OPENMETRICS;
    push->is_text = is_text;
    store_batch_expect(push->batch, body.len / USUAL_BYTES_A_SAMPLE);
    if (push->live)
        live_set_expect(push->live, body.len / USUAL_BYTES_A_SAMPLE);
    push->spelling_key =
        (is_text ? 1 : 2) | (push->host_scope.len ? (unsigned)tm_hash(push->host_scope, 0) << 3 | 4 : 0);
    enum tm_status status =
        is_text ? read_text(push, body, format == INGEST_TEXT ? PROMTEXT_CLASSIC : PROMTEXT_OPENMETRICS, err)
                : read_remote_write(push, body, format == INGEST_REMOTE_WRITE_2, err);
    if (status == TM_OK && push->members.failed)
        status = tm_fail_memory(err);
    if (status == TM_OK)
        keep_metadata(push, is_text);
    if (push->members.len) {
        push->member_labels = scratch->labels;
        scratch->labels = (struct tm_buffer){0};
    }
    inflate_recycle(&scratch->labels);
    inflate_recycle(&scratch->metadata);
    return status;
}

/* Seconds in place of milliseconds land in January 1970. Such a push has stored nothing, so it may as well fail. */
static enum tm_status check_time_unit(const struct push *push, struct tm_error *err)
{
    bool lost_all = push->samples && push->outcome.accounts.refused[REFUSED_TOO_OLD] == push->samples;
    if (!lost_all || llabs(push->last_text_time_ms - push->now_ms / 1000) > TM_DAYS(3650) / 1000)
        return TM_OK;
    return tm_fail(err, TM_INVALID, "the time %" PRId64 " looks like seconds, but Prometheus text has milliseconds",
                   push->last_text_time_ms);
}

enum tm_status push_settle(struct push *push, enum tm_status status, struct tm_error *err)
{
    if (status == TM_OK)
        status = check_time_unit(push, err);
    for (size_t i = 0; status != TM_OK && i < ITEM_COUNT(push->joined, uint64_t); i++)
        live_set_remove(push->live, ITEMS(push->joined, uint64_t)[i]);
    for (size_t i = 0; status == TM_OK && i < ITEM_COUNT(push->members, struct member_sample); i++) {
        const struct member_sample *member = &ITEMS(push->members, struct member_sample)[i];
        struct tm_slice labels = {push->member_labels.data + member->labels_at, member->labels_length};
        status = fold_add(push->fold, member->rule, labels, member->sample, push->now_ms, err);
    }
    tm_buffer_free(&push->members);
    tm_buffer_free(&push->member_labels);
    tm_buffer_free(&push->joined);
    return status;
}

void push_scratch_free(struct push_scratch *scratch)
{
    tm_buffer_free(&scratch->labels);
    tm_buffer_free(&scratch->metadata);
}
