#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/db/db.h"
#include "collector/findings/findings.h"
#include "collector/trouble.h"

/* SEVERITIES without a finding. */
static enum severity severity_for(const struct api *api, struct store_health health)
{
    struct tm_arena arena = {0};
    struct finding_list open;
    struct tm_error err;
    assert_int_equal(trouble_look(api, "db", health, &err), TM_OK);
    assert_int_equal(findings_list(api->findings, FINDINGS_OPEN, &arena, &open, &err), TM_OK);
    assert_in_range(open.count, 0, 1);
    enum severity severity = open.count ? open.items[0].severity : SEVERITIES;
    if (open.count)
        assert_int_equal(open.items[0].seconds_to_limit * 1000, health.full_in_ms);
    tm_arena_free(&arena);
    return severity;
}

static void a_disk_warns_three_days_ahead_and_is_critical_when_full(void **state)
{
    (void)state;
    char folder[] = "/tmp/tidemark-test-XXXXXX", path[64];
    struct tm_error err;
    struct api api = {.name = "edge"};
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/db", folder);
    assert_int_equal(db_open(&(struct db_options){.path = path}, &api.db, &err), TM_OK);
    struct findings_options options = {.db = api.db, .detect_after_ms = TM_MINUTES(30)};
    assert_int_equal(findings_open(&options, &api.findings, &err), TM_OK);

    assert_int_equal(severity_for(&api, (struct store_health){0}), SEVERITIES);
    assert_int_equal(severity_for(&api, (struct store_health){.full_in_ms = TM_HOURS(73)}), SEVERITIES);
    assert_int_equal(severity_for(&api, (struct store_health){.full_in_ms = TM_HOURS(71)}), SEVERITY_WARNING);
    assert_int_equal(severity_for(&api, (struct store_health){.is_refusing = true}), SEVERITY_CRITICAL);

    findings_close(api.findings);
    db_close(api.db);
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < TM_COUNT(suffixes); i++) {
        snprintf(path, sizeof path, "%s/db%s", folder, suffixes[i]);
        unlink(path);
    }
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_disk_warns_three_days_ahead_and_is_critical_when_full)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
