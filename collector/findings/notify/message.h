/* message.h: one piece of news, in the form that each kind of receiver takes. */
#pragma once

#include <stdint.h>

enum channel { CHANNEL_WEBHOOK, CHANNEL_ALERTMANAGER, CHANNELS };

struct message {
    const char *bodies[CHANNELS]; /* JSON; NULL where there is nothing to say */
    int64_t outbox_id;            /* of its last row in the outbox; 0 while it has none */
};
