#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "f123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "11111111-2222-3333-4444-55555555555d"
#define POD_SLICE "kubepods-burstable-pod11111111_2222_3333_4444_55555555555d.slice"
#define SHOP "container=\"web-app\",namespace=\"prod\",workload=\"shop\""

static void given_pod(struct fake_host *host)
{
    fake_file(host, "var/log/containers/shop-7d9c6b5f4-x2kqp_prod_web-app-" ID ".log", "");
    fake_file(host, "var/log/pods/prod_shop-7d9c6b5f4-x2kqp_" UID "/web-app/0.log", "");
}

static void start_in(struct fake_host *host, const char *const *cgroups, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fake_start(host, PROCESS((int)i + 10, .exe = "/x/app", .anonymous_kib = 8, .cgroup = cgroups[i]));
    fake_passes(host, 1);
}

static void a_unit_is_a_service_that_lasts(void **state)
{
    struct fake_host *host = *state;
    static const char *const cgroups[] = {
        "/system.slice/nginx.service",
        "/system.slice/nginx.service/workers",
        "/system.slice/system-postgresql.slice/postgresql@15-main.service",
        "/system.slice/system-sshd.slice/sshd@12-10.0.0.1:22-10.0.0.2:4711.service",
        "/user.slice/user-1000.slice/user@1000.service/app.slice/sync.service",
        "/user.slice/user-1000.slice/user@1000.service/app.slice/vte-spawn-1.scope",
        "/user.slice/user-1000.slice/session-3.scope",
        "/system.slice/run-u17.service",
        "/system.slice/run-r0123456789abcdef0123456789abcdef.service",
    };
    start_in(host, cgroups, TM_COUNT(cgroups));
    assert_sum(host, "program_processes", "unit=\"nginx.service\"", 2);
    assert_sum(host, "program_processes", "unit=\"postgresql@15-main.service\"", 1);
    assert_sum(host, "program_processes", "unit=\"sshd@.service\"", 1);
    assert_sum(host, "program_processes", "unit=\"sync.service\"", 1);
    assert_sum(host, "program_processes", "program=\"app\"}", 4);
}

static void a_pods_container_is_named_under_each_engine_and_driver(void **state)
{
    struct fake_host *host = *state;
    static const char *const cgroups[] = {
        "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE "/cri-containerd-" ID ".scope",
        "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE "/crio-" ID ".scope/container",
        "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE "/docker-" ID ".scope",
        "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
        "/kubepods/burstable/pod" UID "/" ID,
        "/kubepods/pod" UID "/crio-" ID,
        "/docker/" OTHER_ID "/kubepods/pod" UID "/" ID,
        "/../../pod" UID "/" ID,
    };
    given_pod(host);
    fake_file(host, "run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
              "{\"process\":{\"env\":[\"KEY=secret\"]},"
              "\"annotations\":{\"io.kubernetes.cri.image-name\":\"registry:5000/shop:1.4@sha256:ab\"}}");
    start_in(host, cgroups, TM_COUNT(cgroups));
    assert_sum(host, "program_processes", "program=\"app\"," SHOP ",version=\"1.4\"}", TM_COUNT(cgroups));
    assert_sum(host, "process_info", "pod=\"shop-7d9c6b5f4-x2kqp\"", TM_COUNT(cgroups));
    assert_null(strstr(tm_buffer_text(&host->text), "secret"));
}

static void one_cgroup_stands_for_a_container(void **state)
{
    struct fake_host *host = *state;
    given_pod(host);
    fake_file(host, "cgroup/kubepods/pod" UID "/memory.current", "100\n");
    fake_file(host, "cgroup/kubepods/pod" UID "/" ID "/memory.current", "20\n");
    fake_file(host, "cgroup/kubepods/pod" UID "/" ID "/part/memory.current", "3\n");
    fake_start(host, PROCESS(9, .exe = "/pause", .cgroup = "/kubepods/pod" UID "/" OTHER_ID));
    fake_passes(host, 1);
    assert_sum(host, "cgroup_memory_usage_bytes", SHOP ",pod=\"shop-7d9c6b5f4-x2kqp\"", 20);
    assert_sum(host, "cgroup_memory_usage_bytes", "workload=\"shop\"", 123);
    assert_sum(host, "program_processes", "program=\"pause\"}", 1);
}

static void a_name_that_comes_late_is_taken_up(void **state)
{
    struct fake_host *host = *state;
    fake_passes(host, 1);
    start_in(host, (const char *[]){"/kubepods/pod" UID "/" ID}, 1);
    assert_int_equal(sampler_census(host->sampler).unnamed_containers, 1);
    given_pod(host);
    fake_passes(host, 1);
    assert_sum(host, "program_processes", SHOP, 1);
    assert_sum(host, "program_processes", "", 1);
}

static void docker_gives_a_name_and_a_tag(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "var/lib/docker/containers/" ID "/config.v2.json",
              "{\"Args\": [\"\\\"Name\\\":\\\"/secret\\\\\"], \"Image\": \"sha256:ab\",\n \"Config\": {\"Labels\": "
              "{\"Name\": \"/secret\"}, \"Image\": \"redis:7.2-alpine\"}, \"Name\": \"/cache\"}");
    fake_file(host, "var/lib/docker/containers/" OTHER_ID "/config.v2.json",
              "{\"Config\":{\"Image\":\"localhost:5000/db:latest\"},\"Name\":\"/db\"}");
    start_in(host, (const char *[]){"/system.slice/docker-" ID ".scope", "/docker/" ID, "/docker/" OTHER_ID}, 3);
    assert_sum(host, "program_processes", "program=\"app\",container=\"cache\",version=\"7.2-alpine\"}", 2);
    assert_sum(host, "program_processes", "program=\"app\",container=\"db\"}", 1);
}

static void podman_gives_a_name_and_a_tag(void **state)
{
    struct fake_host *host = *state;
    static const char *const cgroups[] = {
        "/machine.slice/libpod-" ID ".scope/container",
        "/libpod_parent/libpod-" ID,
        "/system.slice/wiki.service/libpod-payload-" ID,
        "/machine.slice/libpod-conmon-" ID ".scope",
    };
    fake_file(host, "var/lib/containers/storage/overlay-containers/volatile-containers.json",
              "[{\"id\":\"" OTHER_ID "\",\"names\":[\"other\"]},{\"id\":\"" ID "\",\"names\":[\"wiki\"],"
              "\"metadata\":\"{\\\"image-name\\\":\\\"example.org/wiki:v3\\\",\\\"name\\\":\\\"wiki\\\"}\"}]");
    start_in(host, cgroups, TM_COUNT(cgroups));
    assert_sum(host, "program_processes", "program=\"app\",container=\"wiki\",version=\"v3\"}", 2);
    assert_sum(host, "program_processes", "unit=\"wiki.service\",container=\"wiki\"", 1);
    assert_sum(host, "program_processes", "program=\"app\"}", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_HOST_TEST(a_unit_is_a_service_that_lasts),
        FAKE_HOST_TEST(a_pods_container_is_named_under_each_engine_and_driver),
        FAKE_HOST_TEST(one_cgroup_stands_for_a_container),
        FAKE_HOST_TEST(a_name_that_comes_late_is_taken_up),
        FAKE_HOST_TEST(docker_gives_a_name_and_a_tag),
        FAKE_HOST_TEST(podman_gives_a_name_and_a_tag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
