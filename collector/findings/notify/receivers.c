#include "collector/findings/notify/receivers.h"

#include "common/base/buffer.h"
#include "common/base/map.h"

int64_t receiver_target(enum channel channel, const char *url)
{
    return (int64_t)(tm_hash(tm_slice_of(url), channel) >> 1);
}

/* Takes the channel, and a JSON array of the targets that are given. */
#define DROPPED "(SELECT target FROM receiver WHERE channel = ?1 AND target NOT IN (SELECT value FROM json_each(?2)))"

static enum tm_status replace_in_channel(sqlite3 *sql, enum channel channel, struct flag_list urls, const char *given,
                                         struct tm_error *err)
{
    for (size_t i = 0; i < urls.count; i++) {
        int64_t target = receiver_target(channel, urls.items[i]);
        TM_TRY(db_run(sql, err, "INSERT OR IGNORE INTO receiver VALUES (?,?)", "ii", target, (int64_t)channel));
        if (sqlite3_changes(sql))
            TM_TRY(db_run(sql, err,
                          "UPDATE outbox SET target = ?3 WHERE target = "
                          "(SELECT target FROM outbox WHERE target IN " DROPPED " ORDER BY id LIMIT 1)",
                          "iti", (int64_t)channel, given, target));
    }
    return db_run(sql, err,
                  "DELETE FROM receiver WHERE target IN " DROPPED " AND target NOT IN (SELECT target FROM outbox)",
                  "it", (int64_t)channel, given);
}

static enum tm_status replace(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct flag_list *urls = context;
    struct tm_buffer given = {0};
    enum tm_status status = TM_OK;
    for (enum channel channel = 0; status == TM_OK && channel < CHANNELS; channel++) {
        tm_buffer_clear(&given);
        tm_buffer_add_char(&given, '[');
        for (size_t i = 0; i < urls[channel].count; i++)
            tm_buffer_printf(&given, "%s%lld", i ? "," : "",
                             (long long)receiver_target(channel, urls[channel].items[i]));
        tm_buffer_add_char(&given, ']');
        status = given.failed ? tm_fail_memory(err)
                              : replace_in_channel(sql, channel, urls[channel], tm_buffer_text(&given), err);
    }
    tm_buffer_free(&given);
    return status;
}

enum tm_status receivers_replace(struct db *db, const struct flag_list urls[CHANNELS], struct tm_error *err)
{
    return db_write(db, replace, (void *)urls, err);
}
