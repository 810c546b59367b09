#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define NODE(number, arguments, folder) \
    PROCESS(number, .exe = "/bin/node", .cmdline = "node|" arguments, .cwd = (folder))
#define GUNICORN(number, arguments, folder)                                                                   \
    PROCESS(number, .exe = "/bin/python3", .comm = "gunicorn", .cmdline = "python3|/bin/gunicorn|" arguments, \
            .cwd = (folder))

static void a_script_keeps_its_name_until_an_unrelated_namesake_runs(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, NODE(10, "/srv/shop/releases/101/server.js|", NULL));
    fake_start(host, NODE(11, "/srv/shop/releases/102/server.js|", NULL));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "program=\"server.js\"", 2);

    fake_file(host, "billing/server.js", "");
    fake_start(host, NODE(12, "server.js|", "billing"));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "program=\"shop/server.js\"", 2);
    assert_sum(host, "program_processes", "program=\"billing/server.js\"", 1);

    fake_exit(host, 12);
    fake_start(host, NODE(13, "/srv/shop-2.0/server.js|", NULL));
    fake_passes(host, 30);
    assert_sum(host, "program_processes", "program=\"shop/server.js\"", 3);
}

static void as_many_folders_are_shown_as_differ(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, NODE(10, "/srv/red/api/server.js|", NULL));
    fake_start(host, NODE(11, "/srv/bred/api/server.js|", NULL));
    fake_start(host, NODE(12, "/api/server.js|", NULL));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "program=\"red/api/server.js\"", 1);
    assert_sum(host, "program_processes", "program=\"bred/api/server.js\"", 1);
    assert_sum(host, "program_processes", "program=\"api/server.js\"", 1);
}

static void each_application_of_a_server_is_a_program(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "apps/blog.py", "");
    fake_start(host, GUNICORN(10, "-b|localhost:80|--user|alice:secret|shop.wsgi:application|", "apps"));
    fake_start(host, GUNICORN(11, "--preload|blog:create()|", "apps"));
    fake_start(host, PROCESS(12, .exe = "/bin/python3", .comm = "gunicorn: worke",
                             .cmdline = "gunicorn: worker [shop.wsgi:application]|", .cwd = "apps"));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "program=\"shop.wsgi/gunicorn\"", 2);
    assert_sum(host, "program_processes", "program=\"blog/gunicorn\"", 1);
}

static void a_script_keeps_its_name_when_its_file_is_gone(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "shop/serve", "");
    fake_start(host, NODE(10, "serve|", "shop"));
    fake_passes(host, 1);
    fake_remove(host, "shop/serve");
    fake_passes(host, 30);
    assert_sum(host, "program_processes", "program=\"serve\"", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_HOST_TEST(a_script_keeps_its_name_until_an_unrelated_namesake_runs),
        FAKE_HOST_TEST(as_many_folders_are_shown_as_differ),
        FAKE_HOST_TEST(each_application_of_a_server_is_a_program),
        FAKE_HOST_TEST(a_script_keeps_its_name_when_its_file_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
