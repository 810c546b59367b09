/* Keeps count of connections, and makes room for new ones.
 *
 * At the limit, the connection that has been idle longest gives way, so that neither a fleet larger than the limit
 * nor a client that hoards connections can lock others out. Only when all are in use is the newcomer refused. */
#include "collector/http/internal.h"
#include "collector/http/request.h"
#include "common/base/clock.h"

#include <stdlib.h>

enum {
    /* Younger than this, a connection is likely to be about to send. */
    LEAST_IDLE_MS = 1000,
    OVER_LIMIT_TIMEOUT_S = 2,
};

void http_connection_wait(struct http_connection *connection, struct http_waiting *queue)
{
    struct http_waiting *old = connection->queue;
    if (old) {
        *(connection->previous ? &connection->previous->next : &old->first) = connection->next;
        *(connection->next ? &connection->next->previous : &old->last) = connection->previous;
    }
    connection->queue = connection->is_evicted || connection->is_over_limit ? NULL : queue;
    if (!connection->queue)
        return;
    connection->waiting_since_ms = tm_monotonic_ms(NULL);
    connection->previous = queue->last;
    connection->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = connection;
    queue->last = connection;
}

static bool evict_first(struct http_waiting *queue, int64_t least_wait_ms)
{
    struct http_connection *connection = queue->first;
    if (!connection || tm_monotonic_ms(NULL) - connection->waiting_since_ms < least_wait_ms)
        return false;
    http_connection_wait(connection, NULL);
    connection->is_evicted = true;
    connection->server->connection_count--;
    connection->server->evictions++;
    if (connection->request.connection)
        http_drop_body(&connection->request);
    /* libmicrohttpd then sees the end of the stream, and closes it in its own time. */
    shutdown(MHD_get_connection_info(connection->handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    return true;
}

void http_evict_slow_uploads(struct http_server *server)
{
    while (evict_first(&server->for_body, server->options.limits.idle_ms))
        continue;
}

static bool make_room(struct http_server *server)
{
    const struct http_limits *limits = &server->options.limits;
    return server->connection_count < limits->connections || evict_first(&server->for_request, LEAST_IDLE_MS) ||
           evict_first(&server->for_body, limits->idle_ms);
}

static void name_peer(struct http_connection *connection)
{
    const void *address = MHD_get_connection_info(connection->handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    const struct sockaddr_in *four = address;
    const struct sockaddr_in6 *six = address;
    if (four->sin_family == AF_INET)
        inet_ntop(AF_INET, &four->sin_addr, connection->peer, sizeof connection->peer);
    else if (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr))
        inet_ntop(AF_INET, &six->sin6_addr.s6_addr[12], connection->peer, sizeof connection->peer);
    else
        inet_ntop(AF_INET6, &six->sin6_addr, connection->peer, sizeof connection->peer);
}

static struct http_connection *open_connection(struct http_server *server, struct MHD_Connection *handle)
{
    struct http_connection *connection = calloc(1, sizeof *connection + server->options.handlers.state_bytes);
    if (!connection)
        return NULL;
    connection->server = server;
    connection->handle = handle;
    name_peer(connection);
    if (server->options.tls) {
        void *session = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        connection->identity = http_tls_present(server->options.tls, session);
    }
    connection->is_over_limit = !make_room(server);
    if (connection->is_over_limit)
        MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)OVER_LIMIT_TIMEOUT_S);
    else
        server->connection_count++;
    http_connection_wait(connection, &server->for_request);
    return connection;
}

static void close_connection(struct http_connection *connection)
{
    http_connection_wait(connection, NULL);
    if (!connection->is_over_limit && !connection->is_evicted)
        connection->server->connection_count--;
    http_tls_release(connection->identity);
    free(connection);
}

void http_on_connection(void *context, struct MHD_Connection *handle, void **state,
                        enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = open_connection(context, handle);
    } else if (*state) {
        close_connection(*state);
        *state = NULL;
    }
}

struct http_connection *http_connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}
