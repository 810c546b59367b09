#include "collector/findings/notify/notifier.h"

#include <stdlib.h>

#include "collector/findings/notify/courier.h"
#include "collector/findings/notify/receivers.h"
#include "common/base/log.h"

struct notifier {
    size_t count;
    struct courier *couriers[];
};

static enum tm_status add_couriers(struct notifier *notifier, const struct notifier_options *options,
                                   enum channel channel, struct tm_error *err)
{
    struct flag_list urls = options->urls[channel];
    for (size_t i = 0; i < urls.count; i++) {
        bool is_repeat = false;
        for (size_t k = 0; k < i; k++)
            is_repeat |= strcmp(urls.items[k], urls.items[i]) == 0;
        if (is_repeat)
            continue;
        struct courier_options courier = {options->db, channel, urls.items[i], i + 1, options->repeated};
        TM_TRY(courier_open(&courier, &notifier->couriers[notifier->count], err));
        notifier->count++;
    }
    return TM_OK;
}

enum tm_status notifier_open(const struct notifier_options *options, struct notifier **out, struct tm_error *err)
{
    size_t most = options->urls[CHANNEL_WEBHOOK].count + options->urls[CHANNEL_ALERTMANAGER].count;
    struct notifier *notifier = calloc(1, sizeof *notifier + most * sizeof(struct courier *));
    if (!notifier)
        return tm_fail_memory(err);
    struct tm_error failure;
    if (receivers_replace(options->db, options->urls, &failure) != TM_OK)
        tm_log("cannot note the addresses to notify: %s", failure.message);
    enum tm_status status = TM_OK;
    for (enum channel channel = 0; status == TM_OK && channel < CHANNELS; channel++)
        status = add_couriers(notifier, options, channel, err);
    if (status == TM_OK)
        *out = notifier;
    else
        notifier_close(notifier);
    return status;
}

void notifier_close(struct notifier *notifier)
{
    for (size_t i = 0; notifier && i < notifier->count; i++)
        courier_close(notifier->couriers[i]);
    free(notifier);
}

enum tm_status notifier_store(struct notifier *notifier, sqlite3 *sql, struct message *message, int64_t now_ms,
                              struct tm_error *err)
{
    for (size_t i = 0; i < notifier->count; i++)
        TM_TRY(courier_store(notifier->couriers[i], sql, message, now_ms, err));
    return TM_OK;
}

void notifier_send(struct notifier *notifier, const struct message *message)
{
    for (size_t i = 0; i < notifier->count; i++)
        courier_send(notifier->couriers[i], message);
}

void notifier_repeat(struct notifier *notifier, const struct message *message)
{
    for (size_t i = 0; i < notifier->count; i++)
        courier_repeat(notifier->couriers[i], message);
}

void notifier_report(struct notifier *notifier, const struct metric_sink *sink)
{
    for (size_t i = 0; i < notifier->count; i++)
        courier_report(notifier->couriers[i], sink);
}
