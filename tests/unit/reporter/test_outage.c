#include "common/base/clock.h"
#include "reporter/outage.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void each_cause_is_news_once_whatever_its_particulars(void **state)
{
    (void)state;
    struct outage outage = {0};
    assert_true(outage_is_news(&outage, "Failed to connect after 0 ms", 0));
    assert_false(outage_is_news(&outage, "Failed to connect after 12 ms", 0));
    assert_true(outage_is_news(&outage, "HTTP 503 request abc", 0));
    assert_false(outage_is_news(&outage, "HTTP 503 request xyz", 0));
    assert_true(outage_is_news(&outage, "HTTP 401 request xyz", 0));
    assert_false(outage_is_news(&outage, "Failed to connect after 1 ms", 0));
}

static void a_message_that_always_differs_is_logged_every_ten_minutes(void **state)
{
    (void)state;
    struct outage outage = {0};
    for (int i = 0; i < 20; i++)
        assert_int_equal(outage_is_news(&outage, (char[]){(char)('a' + i), 0}, 0), i < OUTAGE_CAUSES);
    assert_true(outage_is_news(&outage, "y", TM_MINUTES(10)));
    assert_false(outage_is_news(&outage, "z", TM_MINUTES(19)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_is_news_once_whatever_its_particulars),
        cmocka_unit_test(a_message_that_always_differs_is_logged_every_ten_minutes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
