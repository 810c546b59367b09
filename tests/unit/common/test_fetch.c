#include "common/fetch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_public_address_has_no_password_or_query),
        cmocka_unit_test(a_base_address_may_end_in_slashes),
        cmocka_unit_test(only_http_addresses_pass),
        cmocka_unit_test(a_header_cannot_begin_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
