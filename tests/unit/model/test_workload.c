#include "model/workload.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void a_pod_is_named_after_its_workload(void **state)
{
    (void)state;
    static const char *const examples[][2] = {
        {"shop-7d9c6b5f4-x2kqp", "shop"},
        {"shop-v2-5b8f7c9d66-24567", "shop-v2"},
        {"report-29012345-8vzlm", "report"},
        {"fluent-bit-q7w2n", "fluent-bit"},
        {"node-exporter-q7w2n", "node-exporter"},
        {"api-grpc-q7w2n", "api-grpc"},
        {"kafka-2", "kafka"},
        {"redis-6-12", "redis-6"},
        {"debug-shell", "debug-shell"},
        {"-0", "-0"},
        {"", ""},
        {"kube-prometheus-stack-prometheus-operator-webhook-x-7d9c6bx2kqp",
         "kube-prometheus-stack-prometheus-operator-webhook-x"},
    };
    for (size_t i = 0; i < TM_COUNT(examples); i++) {
        char name[64];
        struct tm_slice workload = workload_of_pod(tm_slice_of(examples[i][0]));
        snprintf(name, sizeof name, "%.*s", TM_SLICE_ARG(workload));
        assert_string_equal(name, examples[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_pod_is_named_after_its_workload)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
