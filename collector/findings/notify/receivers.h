/* receivers.h: which addresses the outbox's messages are for, from one start to the next. */
#pragma once

#include "collector/db/db.h"
#include "collector/findings/notify/message.h"
#include "common/flags/flags.h"

/* What stands for an address in the database, since the address may be a secret. */
int64_t receiver_target(enum channel channel, const char *url);

/* Notes the addresses of this start. Each new one takes over the messages that wait for one that is no longer given. */
enum tm_status receivers_replace(struct db *db, const struct flag_list urls[CHANNELS], struct tm_error *err);
