/* A fleet in which every host has the same trouble. Four times the hosts may cost little over four times as much. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "collector/detect/detection.h"
#include "tests/unit/collector/promql/query_world.h"

enum { FEW_HOSTS = 100, MANY_HOSTS = 400, SERIES_A_HOST = 5 };

/* Work is counted in looks at labels and in series read, which the linker sends through here. */
static size_t looks, series_read;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
struct tm_slice __real_labels_get(struct tm_slice labels, struct tm_slice name);
struct tm_slice __wrap_labels_get(struct tm_slice labels, struct tm_slice name);

struct tm_slice __wrap_labels_get(struct tm_slice labels, struct tm_slice name)
{
    looks++;
    return __real_labels_get(labels, name);
}

struct readings *__real_reader_query(struct reader *reader, const char *expression, struct history_request request);
struct readings *__wrap_reader_query(struct reader *reader, const char *expression, struct history_request request);

struct readings *__wrap_reader_query(struct reader *reader, const char *expression, struct history_request request)
{
    struct readings *readings = __real_reader_query(reader, expression, request);
    series_read += readings->count;
    return readings;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct trouble {
    enum finding_kind kind; /* of which each host has one */
    int steps;              /* of five minutes */
    struct {
        const char *name; /* with # for the host's number */
        const char *values;
    } series[SERIES_A_HOST];
};

struct cost {
    size_t looks, series_read, bytes;
};

static void given_host(struct query_world *world, const struct trouble *trouble, int host)
{
    for (size_t i = 0; i < SERIES_A_HOST && trouble->series[i].name; i++) {
        struct tm_buffer name = {0};
        for (const char *c = trouble->series[i].name; *c; c++)
            if (*c == '#')
                tm_buffer_printf(&name, "%d", host);
            else
                tm_buffer_add_char(&name, *c);
        query_world_load(world, tm_buffer_slice(&name), tm_slice_of(trouble->series[i].values), TM_MINUTES(5));
        tm_buffer_free(&name);
    }
}

static struct cost cost_of_a_pass(struct query_world *world, const struct trouble *trouble, size_t hosts)
{
    struct tm_error err;
    atomic_bool cancel = false;
    struct detect_memory memory = {0};
    struct detection detection = {
        .cancel = &cancel,
        .rules = &(struct detect_rules){0},
        .memory = &memory,
        .times = {.now_ms = TM_MINUTES(5) * (trouble->steps - 1), .after_ms = TM_MINUTES(30), .is_backtest = true}};
    assert_int_equal(history_open(world->store, &(struct history_options){0}, &detection.history, &err), TM_OK);
    struct sightings sightings;
    looks = series_read = 0;
    assert_int_equal(detect_all(&detection, &sightings, &err), TM_OK);
    struct cost cost = {looks, series_read, sightings.arena.held_bytes};
    assert_int_equal(sightings.of_kind[trouble->kind].count, hosts);
    sightings_free(&sightings);
    detect_memory_free(&memory);
    history_close(detection.history);
    return cost;
}

static void assert_linear(struct query_world *world, struct trouble trouble)
{
    for (int host = 0; host < FEW_HOSTS; host++)
        given_host(world, &trouble, host);
    struct cost few = cost_of_a_pass(world, &trouble, FEW_HOSTS);
    for (int host = FEW_HOSTS; host < MANY_HOSTS; host++)
        given_host(world, &trouble, host);
    struct cost many = cost_of_a_pass(world, &trouble, MANY_HOSTS);
    assert_in_range(many.looks, few.looks, 5 * few.looks);
    assert_in_range(many.series_read, few.series_read, 5 * few.series_read);
    assert_in_range(many.bytes, few.bytes, 5 * few.bytes);
}

#define SERVICE "{host=\"h#\",cgroup=\"/app\",unit=\"app.service\"}"
#define POD "namespace=\"p\",pod=\"agent-#\",container=\"c\"}"
#define OWNER "kube_pod_owner{owner_kind=\"DaemonSet\",owner_name=\"agent\"," POD
#define PROCESS "{host=\"h#\",program=\"app\",pid=\"7\"}"

static void a_container_that_grows_to_its_limit(void **state)
{
    assert_linear(*state, (struct trouble){FINDING_LEAK,
                                           13,
                                           {{"tidemark_cgroup_memory_anonymous_bytes" SERVICE, "75e7+125e5*13"},
                                            {"tidemark_cgroup_memory_unreclaimable_bytes" SERVICE, "75e7+125e5*13"},
                                            {"tidemark_cgroup_memory_max_bytes" SERVICE, "1e9+0*13"}}});
}

static void a_pod_that_grows_beside_its_level_client_library(void **state)
{
    assert_linear(*state,
                  (struct trouble){FINDING_LEAK,
                                   13,
                                   {{"container_memory_rss{node=\"h#\"," POD, "75e7+125e5*13"},
                                    {"process_resident_memory_bytes{job=\"a\",instance=\"ip#:80\"," POD, "1e8+0*13"},
                                    {OWNER, "1+0*13"}}});
}

static void a_pod_that_leaks_in_every_run(void **state)
{
    assert_linear(*state,
                  (struct trouble){FINDING_LEAK,
                                   68,
                                   {{"container_memory_rss{node=\"h#\"," POD, "1e8+3e7*24 1e8+3e7*24 1e8+3e7*20"},
                                    {"kube_pod_container_status_restarts_total{" POD, "0+0*24 1+0*24 2+0*20"},
                                    {"kube_pod_container_resource_limits{resource=\"memory\"," POD, "1e9+0*68"},
                                    {OWNER, "1+0*68"}}});
}

static void a_process_that_spins_under_one_pid_everywhere(void **state)
{
    assert_linear(*state, (struct trouble){FINDING_SPINNING_AT_LIMIT,
                                           13,
                                           {{"tidemark_process_address_limit_bytes" PROCESS, "1e9+0*13"},
                                            {"tidemark_process_virtual_bytes" PROCESS, "9e8+0*13"},
                                            {"tidemark_process_cpu_seconds_total" PROCESS, "0+300*13"},
                                            {"tidemark_process_page_faults_total" PROCESS, "5+0*13"}}});
}

static void a_source_that_storms(void **state)
{
    assert_linear(*state, (struct trouble){FINDING_UPDATE_STORM,
                                           40,
                                           {{"tidemark_collector_source_received_total{collector=\"c\",source=\"h#\"}",
                                             "0+3e4*36 135e4+3e5*4"}}});
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, query_world_setup, query_world_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_container_that_grows_to_its_limit),
        TEST(a_pod_that_grows_beside_its_level_client_library),
        TEST(a_pod_that_leaks_in_every_run),
        TEST(a_process_that_spins_under_one_pid_everywhere),
        TEST(a_source_that_storms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
