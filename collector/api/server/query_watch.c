#include "collector/api/server/query_watch.h"

#include <poll.h>

void query_watch_add(struct query_watch *list, struct watched_query *query, const struct http_request *request)
{
    query->socket = http_socket(request);
    pthread_mutex_lock(&list->lock);
    query->next = list->first;
    query->link = &list->first;
    if (query->next)
        query->next->link = &query->next;
    list->first = query;
    pthread_mutex_unlock(&list->lock);
}

void query_watch_remove(struct query_watch *list, struct watched_query *query)
{
    pthread_mutex_lock(&list->lock);
    *query->link = query->next;
    if (query->next)
        query->next->link = query->link;
    pthread_mutex_unlock(&list->lock);
}

/* A client that only shuts down its sending side looks the same. Prometheus takes that for leaving too. */
static bool has_hung_up(int socket)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
}

void query_watch_cancel_abandoned(struct query_watch *list)
{
    pthread_mutex_lock(&list->lock);
    for (struct watched_query *query = list->first; query; query = query->next)
        if (!query->cancel && has_hung_up(query->socket))
            query->cancel = true;
    pthread_mutex_unlock(&list->lock);
}

void query_watch_cancel_all(struct query_watch *list)
{
    pthread_mutex_lock(&list->lock);
    for (struct watched_query *query = list->first; query; query = query->next)
        query->cancel = true;
    pthread_mutex_unlock(&list->lock);
}
