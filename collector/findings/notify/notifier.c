#include "collector/findings/notify/notifier.h"

#include <stdlib.h>

#include "collector/findings/notify/courier.h"
#include "collector/findings/notify/notices.h"
#include "collector/findings/rows.h"
#include "common/net/fetch.h"

enum { NEWS_A_TRANSACTION = 100 };

struct notifier {
    struct db *db;
    char *page_url; /* what precedes a finding's id; NULL without a public address */
    struct courier **couriers;
    size_t courier_count;
};

static enum tm_status add_couriers(struct notifier *notifier, enum channel channel, struct flag_list urls,
                                   struct tm_error *err)
{
    for (size_t i = 0; i < urls.count; i++) {
        bool repeated = false;
        for (size_t k = 0; k < i; k++)
            repeated |= strcmp(urls.items[k], urls.items[i]) == 0;
        if (repeated)
            continue;
        struct courier_options options = {notifier->db, channel, urls.items[i], i + 1};
        TM_TRY(courier_open(&options, &notifier->couriers[notifier->courier_count], err));
        notifier->courier_count++;
    }
    return TM_OK;
}

static enum tm_status start(struct notifier *notifier, const struct notifier_options *options, struct tm_error *err)
{
    notifier->db = options->db;
    notifier->couriers = calloc(options->webhooks.count + options->alertmanagers.count + 1, sizeof(struct courier *));
    if (!notifier->couriers ||
        (options->public_url && !(notifier->page_url = tm_fetch_join(options->public_url, "/#/findings/"))))
        return tm_fail_memory(err);
    TM_TRY(add_couriers(notifier, CHANNEL_WEBHOOK, options->webhooks, err));
    return add_couriers(notifier, CHANNEL_ALERTMANAGER, options->alertmanagers, err);
}

enum tm_status notifier_open(const struct notifier_options *options, struct notifier **out, struct tm_error *err)
{
    struct notifier *notifier = calloc(1, sizeof *notifier);
    enum tm_status status = notifier ? start(notifier, options, err) : tm_fail_memory(err);
    if (status == TM_OK)
        *out = notifier;
    else
        notifier_close(notifier);
    return status;
}

void notifier_close(struct notifier *notifier)
{
    if (!notifier)
        return;
    for (size_t i = 0; i < notifier->courier_count; i++)
        courier_close(notifier->couriers[i]);
    free(notifier->couriers);
    free(notifier->page_url);
    free(notifier);
}

struct posting {
    const struct notifier *notifier;
    const struct news *news;
    size_t count;
    int64_t now_ms;
};

/* A notice and its messages are committed together. */
static enum tm_status post(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct posting *posting = context;
    for (const struct news *news = posting->news; news < posting->news + posting->count; news++) {
        TM_TRY(notices_store(sql, &news->notice, err));
        for (size_t i = 0; i < posting->notifier->courier_count; i++)
            TM_TRY(courier_enqueue(posting->notifier->couriers[i], sql, news->messages, posting->now_ms, err));
    }
    return TM_OK;
}

enum tm_status notifier_update(struct notifier *notifier, int64_t now_ms, struct tm_error *err)
{
    if (notifier->courier_count == 0)
        return TM_OK;
    struct tm_arena arena = {0};
    struct news *news = NULL;
    size_t count = 0;
    enum tm_status status = notices_compare(notifier->db, notifier->page_url, now_ms, &arena, &news, &count, err);
    for (size_t done = 0; status == TM_OK && done < count; done += NEWS_A_TRANSACTION) {
        struct posting posting = {notifier, news + done, TM_MIN(count - done, NEWS_A_TRANSACTION), now_ms};
        status = db_write(notifier->db, post, &posting, err);
    }
    for (size_t i = 0; count && i < notifier->courier_count; i++)
        courier_wake(notifier->couriers[i]);
    tm_arena_free(&arena);
    return status;
}

void notifier_report(struct notifier *notifier, const struct metric_sink *sink)
{
    for (size_t i = 0; i < notifier->courier_count; i++)
        courier_report(notifier->couriers[i], sink);
}
