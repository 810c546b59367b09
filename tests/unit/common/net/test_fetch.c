#include "common/net/fetch.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

static void a_public_address_has_no_password_or_query(void **state)
{
    (void)state;
    assert_made(tm_fetch_public_url("https://user:p@ss@host:1/a@b?token=x#y"), "https://host:1/a@b");
    assert_made(tm_fetch_public_url("http://host?mail=a@b"), "http://host");
}

static void a_base_address_may_end_in_slashes(void **state)
{
    (void)state;
    assert_made(tm_fetch_join("http://host/prefix//", "/api"), "http://host/prefix/api");
}

static void only_http_addresses_pass(void **state)
{
    (void)state;
    assert_int_equal(tm_fetch_check_url("HTTPS://[::1]:8433/x", NULL), TM_OK);
    assert_int_equal(tm_fetch_check_url("localhost:8433", NULL), TM_INVALID);
    assert_int_equal(tm_fetch_check_url("http://host:port", NULL), TM_INVALID);
}

static void a_header_cannot_begin_another(void **state)
{
    (void)state;
    struct tm_fetch *fetch = tm_fetch_new();
    struct tm_fetch_reply reply;
    struct tm_error err;
    assert_int_equal(tm_fetch(fetch, &(struct tm_fetch_request){.url = "", .token = "a\r\nb: c"}, &reply, &err),
                     TM_INVALID);
    assert_non_null(strstr(err.message, "line break"));
    tm_fetch_free(fetch);
}

/* The lowest bit says whether the next allocation fails. */
static uint64_t failing;

static bool fails(void)
{
    bool now = failing & 1;
    failing >>= 1;
    return now;
}

static void *failing_malloc(size_t size)
{
    return fails() ? NULL : malloc(size);
}

static char *failing_strdup(const char *text)
{
    return fails() ? NULL : strdup(text);
}

static void *serve(void *listener)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello";
    char request[1000];
    for (int client; (client = accept4(*(int *)listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client))
        if (recv(client, request, sizeof request, 0) > 0)
            send(client, reply, sizeof reply - 1, MSG_NOSIGNAL);
    return NULL;
}

static void any_two_early_allocations_of_the_library_may_fail(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(listener, (void *)&address, sizeof address) || listen(listener, 16) ||
                         getsockname(listener, (void *)&address, &(socklen_t){sizeof address}),
                     0);
    pthread_t server;
    assert_int_equal(pthread_create(&server, NULL, serve, &listener), 0);
    char url[40];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", ntohs(address.sin_port));

    struct tm_fetch *fetch = tm_fetch_new();
    struct tm_fetch_request request = {.url = url, .timeout_ms = 2000};
    struct tm_fetch_reply reply;
    int failures = 0;
    for (int first = 0; first < 64; first++) {
        for (int second = first; second < 64; second++) {
            failing = UINT64_C(1) << first | UINT64_C(1) << second;
            failures += tm_fetch(fetch, &request, &reply, NULL) != TM_OK;
            failing = 0;
            assert_int_equal(tm_fetch(fetch, &request, &reply, NULL), TM_OK);
            assert_true(tm_slice_is(reply.body, "hello"));
        }
    }
    assert_true(failures > 100);
    tm_fetch_free(fetch);
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, NULL);
    close(listener);
}

int main(void)
{
    curl_global_init_mem(CURL_GLOBAL_DEFAULT, failing_malloc, free, realloc, failing_strdup, calloc);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_public_address_has_no_password_or_query),
        cmocka_unit_test(a_base_address_may_end_in_slashes),
        cmocka_unit_test(only_http_addresses_pass),
        cmocka_unit_test(a_header_cannot_begin_another),
        cmocka_unit_test(any_two_early_allocations_of_the_library_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
