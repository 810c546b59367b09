#include "tests/unit/reporter/fake_host.h"

#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/proc/smaps.h"

int fake_host_set_up(void **state)
{
    struct fake_host *host = calloc(1, sizeof *host);
    if (!host || !mkdtemp(memcpy(host->folder, "/tmp/tidemark-test-XXXXXX", sizeof "/tmp/tidemark-test-XXXXXX")))
        abort();
    snprintf(host->proc_root, sizeof host->proc_root, "%s/proc", host->folder);
    snprintf(host->cgroup_root, sizeof host->cgroup_root, "%s/cgroup", host->folder);
    host->config = (struct reporter_config){
        .proc_root = host->proc_root,
        .cgroup_root = host->cgroup_root,
        .host_root = host->folder,
        .max_series = 20000,
        .detail_budget_percent = 100,
        .once = true, /* so that no result depends on the machine's speed */
        .common_labels = TM_SLICE("\4host\1h"),
    };
    fake_file(host, "proc/stat", "cpu 1 2 3\ncpu0 1 2 3\ncpu1 0 0 0\nctxt 77\nbtime 1700000000\nprocesses 42\n");
    *state = host;
    return 0;
}

int fake_host_tear_down(void **state)
{
    struct fake_host *host = *state;
    sampler_close(host->sampler);
    samples_free(host->samples);
    tm_buffer_free(&host->text);
    fake_remove(host, "");
    free(host);
    return 0;
}

static void make_folders(const struct fake_host *host, char *whole)
{
    for (char *slash = whole + strlen(host->folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(whole, 0700);
    }
}

void fake_bytes(struct fake_host *host, const char *path, struct tm_slice content)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", host->folder, path);
    make_folders(host, whole);
    FILE *file = fopen(whole, "w");
    if (!file || fwrite(content.ptr, 1, content.len, file) != content.len || fclose(file) != 0)
        abort();
}

void fake_file(struct fake_host *host, const char *path, const char *content)
{
    fake_bytes(host, path, tm_slice_of(content));
}

void fake_link(struct fake_host *host, int pid, const char *name, const char *target)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%d/%s", host->proc_root, pid, name);
    make_folders(host, path);
    unlink(path);
    if (target)
        assert_int_equal(symlink(target, path), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void fake_remove(struct fake_host *host, const char *path)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", host->folder, path);
    assert_int_equal(nftw(whole, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

/* Writes the buffer as one of a process's files, and empties it. */
static void flush(struct fake_host *host, int pid, const char *file, struct tm_buffer *text)
{
    char path[64];
    snprintf(path, sizeof path, "proc/%d/%s", pid, file);
    fake_bytes(host, path, tm_buffer_slice(text));
    tm_buffer_clear(text);
}

static void write_figures(struct fake_host *host, const struct fake_process *p, struct tm_buffer *text)
{
    tm_buffer_printf(text, "%d (%.15s) %c %d 1 1 0 -1 %u %u 0 0 0 %u 0 0 0 20 0 %u 0 %u %llu 0 0 1 1 %u 0\n", p->pid,
                     p->comm, p->state, p->parent, p->flags, p->faults, p->cpu_ticks, p->threads ? p->threads : 1,
                     p->start_ticks, p->virtual_kib * 1024ULL, p->stack_start ? p->stack_start : (unsigned)p->pid);
    flush(host, p->pid, "stat", text);
    tm_buffer_printf(text,
                     "Name:\tx\nUid:\t0\t%u\t0\t0\nVmPeak:\t%u kB\nVmSize:\t%u kB\nVmHWM:\t%u kB\nVmRSS:\t%u kB\n"
                     "RssAnon:\t%u kB\nRssShmem:\t%u kB\nVmSwap:\t%u kB\n",
                     p->uid, p->virtual_kib + 4, p->virtual_kib, p->anonymous_kib + 108, p->anonymous_kib + 100,
                     p->anonymous_kib, p->shared_kib, p->swap_kib);
    flush(host, p->pid, "status", text);
    if (p->pss_kib) {
        tm_buffer_printf(text, "Pss: %u kB\nPss_Dirty: 1 kB\nPss_Anon: %u kB\nPrivate_Dirty: %u kB\n", p->pss_kib,
                         p->pss_kib / 4, p->pss_kib / 2);
        flush(host, p->pid, "smaps_rollup", text);
    }
    if (p->limit_kib) {
        tm_buffer_printf(text, "Max address space   %llu   unlimited   bytes\n", p->limit_kib * 1024ULL);
        flush(host, p->pid, "limits", text);
    }
}

void fake_start(struct fake_host *host, struct fake_process p)
{
    p.comm = p.comm ? p.comm : proc_path_basename(tm_slice_of(p.exe)).ptr;
    p.state = p.state ? p.state : 'S';
    struct tm_buffer text = {0};
    write_figures(host, &p, &text);
    for (const char *at = p.cmdline; at && *at; at++)
        tm_buffer_add_char(&text, *at == '|' ? '\0' : *at);
    flush(host, p.pid, "cmdline", &text);
    if (p.cgroup) {
        tm_buffer_printf(&text, "0::%s\n", p.cgroup);
        flush(host, p.pid, "cgroup", &text);
    }

    fake_link(host, p.pid, "exe", p.exe);
    if (p.cwd) {
        tm_buffer_printf(&text, "%s/%s", host->folder, p.cwd);
        fake_link(host, p.pid, "cwd", tm_buffer_text(&text));
    }
    tm_buffer_free(&text);
}

void fake_exit(struct fake_host *host, int pid)
{
    char path[32];
    snprintf(path, sizeof path, "proc/%d", pid);
    fake_remove(host, path);
}

void fake_passes(struct fake_host *host, int count)
{
    struct tm_error err;
    if (!host->sampler)
        assert_int_equal(sampler_open(&host->config, &host->sampler, &err), TM_OK);
    for (int pass = 0; pass < count; pass++) {
        struct samples *samples = samples_new(host->config.common_labels, host->config.max_series);
        assert_int_equal(sampler_sample(host->sampler, 1000, samples, &err), TM_OK);
        tm_buffer_clear(&host->text);
        samples_write(samples, PROMTEXT_NO_TIME, &host->text);
        if (host->samples)
            samples_write_stale(host->samples, samples, 1000, &host->text);
        samples_free(host->samples);
        host->samples = samples;
    }
}

static size_t find(struct fake_host *host, const char *name, const char *labels, double *sum)
{
    struct promtext_reader reader = promtext_reader_of(tm_buffer_slice(&host->text), PROMTEXT_CLASSIC);
    size_t count = 0;
    enum tm_status status;
    for (struct promtext_line line; (status = promtext_next(&reader, &line, NULL)) == TM_OK;) {
        if (line.kind == PROMTEXT_SAMPLE && tm_slice_take_prefix(&line.series, "tidemark_") &&
            tm_slice_take_prefix(&line.series, name) && tm_slice_take_prefix(&line.series, "{") &&
            tm_slice_contains(line.series, labels)) {
            *sum += line.value;
            count++;
        }
    }
    assert_int_equal(status, TM_NOT_FOUND);
    return count;
}

double fake_sum(struct fake_host *host, const char *name, const char *labels)
{
    double sum = 0;
    find(host, name, labels, &sum);
    return sum;
}

size_t fake_count(struct fake_host *host, const char *name, const char *labels)
{
    double sum = 0;
    return find(host, name, labels, &sum);
}
