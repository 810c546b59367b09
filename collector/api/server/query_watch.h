/* query_watch.h: the queries that wait or run, so that one can be cancelled when its client leaves. libmicrohttpd does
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

struct query_watch {
    pthread_mutex_t lock;
    struct watched_query *first;
};

#define QUERY_WATCH_EMPTY ((struct query_watch){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Remove the query before its request is answered. */
void query_watch_add(struct query_watch *list, struct watched_query *query, const struct http_request *request);
void query_watch_remove(struct query_watch *list, struct watched_query *query);

void query_watch_cancel_abandoned(struct query_watch *list);
void query_watch_cancel_all(struct query_watch *list);
