/* watchlist.h: the queries that wait or run, so that one can be cancelled when its client leaves. libmicrohttpd does
 * not look at a connection while its request is held. Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "collector/http/request.h"

struct watched_query {
    struct watched_query *next;
    struct watched_query **link; /* what points here */
    int socket;
    atomic_bool cancel;
};

struct watchlist {
    pthread_mutex_t lock;
    struct watched_query *first;
};

#define WATCHLIST_EMPTY ((struct watchlist){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Remove the query before its request is answered. */
void watchlist_add(struct watchlist *list, struct watched_query *query, const struct http_request *request);
void watchlist_remove(struct watchlist *list, struct watched_query *query);

void watchlist_cancel_abandoned(struct watchlist *list);
void watchlist_cancel_all(struct watchlist *list);
