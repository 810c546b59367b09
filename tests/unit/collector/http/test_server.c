/* The server alone, with handlers that answer from other threads, and a client on a plain socket. */
#include "collector/http/listen.h"
#include "collector/http/server.h"
#include "common/base/pool.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { PART_BYTES = 100000, BODY_LIMIT = 200000, CONNECTION_LIMIT = 8 };

struct world {
    struct http_address address;
    struct http_server *server;
    struct pool *pool;
    atomic_int parts_made;
    atomic_int handled;
    atomic_int finished;
    struct tm_buffer received;
};

struct exchange {
    struct world *world;
    struct http_request *request;
    struct pool_job job;
    int parts;
};

static void reply_text(struct http_request *request, unsigned code, struct tm_slice text)
{
    struct tm_buffer body = {0};
    tm_buffer_add_slice(&body, text);
    tm_buffer_add_char(&body, '$');
    http_reply(request, code, "text/plain", &body);
}

/* /three ends after three parts, /broken fails there, and /endless goes on. */
static void make_part(void *context, size_t worker)
{
    (void)worker;
    struct exchange *exchange = context;
    struct tm_slice path = http_path(exchange->request);
    struct tm_buffer part = {0};
    memset(tm_buffer_reserve(&part, PART_BYTES), '#', PART_BYTES);
    part.len = PART_BYTES;
    exchange->world->parts_made++;
    if (++exchange->parts == 1)
        http_reply_stream(exchange->request, "text/plain", &part);
    else if (exchange->parts < 3 || tm_slice_is(path, "/endless"))
        http_stream_next(exchange->request, &part, HTTP_STREAM_MORE);
    else
        http_stream_next(exchange->request, &part, tm_slice_is(path, "/three") ? HTTP_STREAM_END : HTTP_STREAM_BROKEN);
}

static void echo(void *context, size_t worker)
{
    (void)worker;
    struct exchange *exchange = context;
    if (tm_slice_is(http_path(exchange->request), "/slow"))
        usleep(50000);
    reply_text(exchange->request, 200, http_body(exchange->request));
}

static void admit(void *context, struct http_request *request)
{
    (void)context;
    if (tm_slice_is(http_path(request), "/private"))
        reply_text(request, 401, TM_SLICE("no"));
}

static void handle(void *context, struct http_request *request)
{
    struct world *world = context;
    struct exchange *exchange = http_state(request);
    exchange->world = world;
    exchange->request = request;
    exchange->job = (struct pool_job){.run = http_method(request) == HTTP_GET ? make_part : echo, .context = exchange};
    world->handled++;
    pool_continue(world->pool, &exchange->job);
}

static void refuse(void *context, struct http_request *request, unsigned code, const char *message)
{
    (void)context;
    reply_text(request, code, tm_slice_of(message));
}

static void finish(void *context, struct http_request *request)
{
    (void)request;
    ((struct world *)context)->finished++;
}

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof *world);
    struct http_options options = {
        .limits = {.connections = CONNECTION_LIMIT,
                   .idle_ms = 60000,
                   .body_bytes = BODY_LIMIT,
                   .buffered_bytes = 1 << 20},
        .handlers = {admit, handle, refuse, handle, finish, world, sizeof(struct exchange)},
    };
    return http_address_parse("127.0.0.1:0", &world->address, NULL) ||
           pool_open(&(struct pool_options){.name = "test", .workers = 2}, &world->pool, NULL) ||
           http_listen(&world->address, &options.socket, NULL) || http_server_open(&options, &world->server, NULL);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    http_server_close(world->server);
    pool_close(world->pool);
    tm_buffer_free(&world->received);
    free(world);
    return 0;
}

static int dial(const struct world *world)
{
    int client = socket(AF_INET, SOCK_STREAM, 0);
    struct timeval patience = {.tv_sec = 20};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_int_equal(connect(client, &world->address.any, world->address.length), 0);
    return client;
}

static void ask(int client, const char *line, size_t body_bytes)
{
    struct tm_buffer text = {0};
    tm_buffer_printf(&text, "%s HTTP/1.1\r\nHost: test\r\nContent-Length: %zu\r\n\r\n", line, body_bytes);
    memset(tm_buffer_reserve(&text, body_bytes), '#', body_bytes);
    text.len += body_bytes;
    assert_int_equal(write(client, text.data, text.len), text.len);
    tm_buffer_free(&text);
}

/* Reads until the reply ends with `ending`, or the server hangs up. */
static struct tm_slice hear(struct world *world, int client, const char *ending)
{
    struct tm_buffer *text = &world->received;
    tm_buffer_clear(text);
    for (ssize_t count = 1; count > 0 && !tm_slice_ends_with(tm_buffer_slice(text), ending);) {
        count = read(client, tm_buffer_reserve(text, 65536), 65536);
        text->len += (size_t)TM_MAX(count, 0);
    }
    return tm_buffer_slice(text);
}

static size_t count_payload(struct tm_slice reply)
{
    size_t count = 0;
    for (size_t i = 0; i < reply.len; i++)
        count += reply.ptr[i] == '#';
    return count;
}

static void wait_until(const atomic_int *counter, int wanted)
{
    for (int i = 0; i < 20000 && *counter < wanted; i++)
        usleep(1000);
    assert_int_equal(*counter, wanted);
}

static void replies_from_other_threads_reach_their_own_connections(void **state)
{
    struct world *world = *state;
    int clients[4];
    for (size_t i = 0; i < TM_COUNT(clients); i++)
        clients[i] = dial(world);
    for (size_t round = 0; round < 200; round++) {
        for (size_t i = 0; i < TM_COUNT(clients); i++)
            ask(clients[i], "POST /echo", (round * 200) + i);
        for (size_t i = 0; i < TM_COUNT(clients); i++)
            assert_int_equal(count_payload(hear(world, clients[i], "$")), (round * 200) + i);
    }
    wait_until(&world->finished, 800);
    for (size_t i = 0; i < TM_COUNT(clients); i++)
        close(clients[i]);
}

static void a_refused_body_is_drained_and_the_connection_goes_on(void **state)
{
    struct world *world = *state;
    int client = dial(world);
    ask(client, "POST /private", 5000000);
    assert_true(tm_slice_starts_with(hear(world, client, "$"), "HTTP/1.1 401"));
    ask(client, "POST /echo", BODY_LIMIT + 1);
    assert_true(tm_slice_contains(hear(world, client, "$"), "limit of 195 KiB"));
    assert_int_equal(world->handled, 0);
    ask(client, "POST /echo", BODY_LIMIT);
    assert_int_equal(count_payload(hear(world, client, "$")), BODY_LIMIT);
    close(client);
}

static void a_stream_ends_whole_or_is_seen_to_break(void **state)
{
    struct world *world = *state;
    int client = dial(world);
    ask(client, "GET /three", 0);
    assert_int_equal(count_payload(hear(world, client, "\r\n0\r\n\r\n")), 3 * PART_BYTES);
    ask(client, "GET /broken", 0);
    assert_false(tm_slice_ends_with(hear(world, client, "\r\n0\r\n\r\n"), "\r\n0\r\n\r\n"));
    close(client);
}

static void a_stalled_client_stops_its_stream_and_holds_no_worker(void **state)
{
    struct world *world = *state;
    int stalled[3];
    for (size_t i = 0; i < TM_COUNT(stalled); i++)
        ask(stalled[i] = dial(world), "GET /endless", 0);
    int made = 0;
    while (made < 3 || made != world->parts_made) {
        made = world->parts_made;
        assert_in_range(made, 0, 2000);
        usleep(50000);
    }
    int client = dial(world);
    ask(client, "POST /echo", 7);
    assert_int_equal(count_payload(hear(world, client, "$")), 7);
    close(client);
    for (size_t i = 0; i < TM_COUNT(stalled); i++)
        close(stalled[i]);
    wait_until(&world->finished, 4);
}

static void closing_answers_held_requests_and_ends_streams(void **state)
{
    struct world *world = *state;
    int waiting = dial(world);
    int streaming = dial(world);
    ask(waiting, "POST /slow", 3);
    wait_until(&world->handled, 1);
    ask(streaming, "GET /endless", 0);
    assert_true(hear(world, streaming, "#").len);

    http_server_close(world->server);
    world->server = NULL;
    assert_int_equal(count_payload(hear(world, waiting, "$")), 3);
    assert_int_equal(world->finished, 2);
    close(waiting);
    close(streaming);
}

static void listen_addresses_are_read_as_in_a_url(void **state)
{
    (void)state;
    static const char *const loopback[] = {"127.0.0.1:80", "127.9.9.9:80", "[::1]:80", "[::ffff:127.0.0.1]:80"};
    static const char *const beyond[] = {"0.0.0.0:80", "[::]:80", "192.0.2.1:80"};
    static const char *const wrong[] = {"8433", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "::1:80", "[::1]:80x"};
    struct http_address address;
    for (size_t i = 0; i < TM_COUNT(loopback); i++) {
        assert_int_equal(http_address_parse(loopback[i], &address, NULL), TM_OK);
        assert_true(http_address_is_loopback(&address));
        assert_string_equal(http_address_format(&address).text, loopback[i]);
    }
    for (size_t i = 0; i < TM_COUNT(beyond); i++) {
        assert_int_equal(http_address_parse(beyond[i], &address, NULL), TM_OK);
        assert_false(http_address_is_loopback(&address));
    }
    for (size_t i = 0; i < TM_COUNT(wrong); i++)
        assert_int_equal(http_address_parse(wrong[i], &address, NULL), TM_INVALID);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        TEST(replies_from_other_threads_reach_their_own_connections),
        TEST(a_refused_body_is_drained_and_the_connection_goes_on),
        TEST(a_stream_ends_whole_or_is_seen_to_break),
        TEST(a_stalled_client_stops_its_stream_and_holds_no_worker),
        TEST(closing_answers_held_requests_and_ends_streams),
        cmocka_unit_test(listen_addresses_are_read_as_in_a_url),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
