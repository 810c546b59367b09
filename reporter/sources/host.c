#include "reporter/sources/host.h"

#include "common/proc/fields.h"
#include "model/labels.h"

enum { NOTICEABLE_BYTES = 16 << 20 };

static const struct {
    const char *field;
    enum metric_id id;
} plain_meminfo[] = {
    {"MemTotal", METRIC_HOST_MEMORY_TOTAL},
    {"MemFree", METRIC_HOST_MEMORY_FREE},
    {"Buffers", METRIC_HOST_MEMORY_BUFFERS},
    {"Cached", METRIC_HOST_MEMORY_CACHED},
    {"AnonPages", METRIC_HOST_MEMORY_ANONYMOUS},
    {"Shmem", METRIC_HOST_MEMORY_SHMEM},
    {"Slab", METRIC_HOST_MEMORY_SLAB},
    {"SUnreclaim", METRIC_HOST_MEMORY_SLAB_UNRECLAIMABLE},
    {"PageTables", METRIC_HOST_MEMORY_PAGE_TABLES},
    {"KernelStack", METRIC_HOST_MEMORY_KERNEL_STACK},
    {"VmallocUsed", METRIC_HOST_MEMORY_VMALLOC},
    {"Committed_AS", METRIC_HOST_MEMORY_COMMITTED},
    {"CommitLimit", METRIC_HOST_MEMORY_COMMIT_LIMIT},
    {"SwapTotal", METRIC_HOST_SWAP_TOTAL},
};

static uint64_t kernel_bytes(struct tm_slice meminfo)
{
    enum { SLAB, PAGE_TABLES, STACKS, VMALLOC, PER_CPU, COUNT };
    static const char *const names[COUNT] = {"SUnreclaim", "PageTables", "KernelStack", "VmallocUsed", "Percpu"};
    uint64_t bytes[COUNT];
    proc_parse_fields(meminfo, names, COUNT, bytes);
    /* On today's machines stacks come from vmalloc, so adding both would count them twice. */
    uint64_t mapped = TM_MAX(proc_or_zero(bytes[STACKS]), proc_or_zero(bytes[VMALLOC]));
    return proc_add(proc_add(bytes[SLAB], bytes[PAGE_TABLES]), proc_add(mapped, proc_or_zero(bytes[PER_CPU])));
}

static void add_huge_pages(struct tm_slice meminfo, struct samples *samples)
{
    enum { ALL_SIZES, PAGES, FREE_PAGES, PAGE_BYTES, COUNT };
    static const char *const names[COUNT] = {"Hugetlb", "HugePages_Total", "HugePages_Free", "Hugepagesize"};
    uint64_t values[COUNT];
    proc_parse_fields(meminfo, names, COUNT, values);
    bool one_size = values[ALL_SIZES] == PROC_ABSENT && values[PAGES] != PROC_ABSENT;
    samples_add_known(samples, METRIC_HOST_MEMORY_HUGE_PAGES,
                      one_size ? proc_multiply(values[PAGES], values[PAGE_BYTES]) : values[ALL_SIZES]);
    if (proc_or_zero(values[PAGES]))
        samples_add_known(samples, METRIC_HOST_MEMORY_HUGE_PAGES_FREE,
                          proc_multiply(values[FREE_PAGES], values[PAGE_BYTES]));
}

/* Before Linux 3.14: free memory, and the caches that the kernel can drop. */
static uint64_t estimate_available(struct tm_slice meminfo)
{
    enum { FREE, BUFFERS, CACHED, SHARED, CACHED_SLAB, COUNT };
    static const char *const names[COUNT] = {"MemFree", "Buffers", "Cached", "Shmem", "SReclaimable"};
    uint64_t bytes[COUNT];
    proc_parse_fields(meminfo, names, COUNT, bytes);
    uint64_t files = proc_subtract(proc_or_zero(bytes[CACHED]), proc_or_zero(bytes[SHARED]));
    return proc_add(proc_add(bytes[FREE], files),
                    proc_add(proc_or_zero(bytes[BUFFERS]), proc_or_zero(bytes[CACHED_SLAB])));
}

static void add_meminfo(struct tm_slice text, struct host_source *source, struct host_facts *facts,
                        struct samples *samples)
{
    for (size_t i = 0; i < TM_COUNT(plain_meminfo); i++)
        samples_add_known(samples, plain_meminfo[i].id, proc_parse_field(text, plain_meminfo[i].field));
    uint64_t available_bytes = proc_parse_field(text, "MemAvailable");
    source->estimates_available = text.len && available_bytes == PROC_ABSENT;
    samples_add_known(samples, METRIC_HOST_MEMORY_AVAILABLE,
                      source->estimates_available ? estimate_available(text) : available_bytes);

    facts->total_bytes = proc_parse_field(text, "MemTotal");
    facts->shared_bytes = proc_parse_field(text, "Shmem");
    facts->slab_bytes = proc_parse_field(text, "Slab");
    facts->swap_used_bytes = proc_subtract(proc_parse_field(text, "SwapTotal"), proc_parse_field(text, "SwapFree"));
    samples_add_known(samples, METRIC_HOST_SWAP_USED, facts->swap_used_bytes);
    samples_add_known(samples, METRIC_HOST_MEMORY_KERNEL, kernel_bytes(text));
    add_huge_pages(text, samples);
}

/* Lines of "name type value". */
static void add_arcstats(struct tm_slice text, struct samples *samples)
{
    uint64_t size_bytes = PROC_ABSENT;
    uint64_t minimum_bytes = PROC_ABSENT;
    for (struct tm_slice line; tm_slice_take_line(&text, &line);) {
        struct tm_slice name = tm_slice_take_word(&line);
        tm_slice_take_word(&line);
        if (tm_slice_is(name, "size"))
            size_bytes = proc_parse_number(line);
        else if (tm_slice_is(name, "c_min"))
            minimum_bytes = proc_parse_number(line);
    }
    samples_add_known(samples, METRIC_HOST_MEMORY_ZFS_RECLAIMABLE, proc_subtract(size_bytes, minimum_bytes));
}

/* 0.10 0.20 0.30 RUNNING/THREADS NEWEST_PID */
static void add_loadavg(struct tm_slice text, struct host_facts *facts, struct samples *samples)
{
    tm_slice_take_until(&text, '/');
    samples_add_known(samples, METRIC_HOST_THREADS, proc_parse_number(tm_slice_take_word(&text)));
    facts->newest_pid = proc_parse_number(text);
}

static void add_vmstat(struct tm_slice text, uint64_t page_bytes, struct samples *samples)
{
    enum { FAULTS, MAJOR_FAULTS, OOM_KILLS, SWAPPED_IN, SWAPPED_OUT, COUNT };
    static const char *const names[COUNT] = {"pgfault", "pgmajfault", "oom_kill", "pswpin", "pswpout"};
    uint64_t counts[COUNT];
    proc_parse_fields(text, names, COUNT, counts);
    samples_add_known(samples, METRIC_HOST_PAGE_FAULTS, counts[FAULTS]);
    samples_add_known(samples, METRIC_HOST_MAJOR_PAGE_FAULTS, counts[MAJOR_FAULTS]);
    samples_add_known(samples, METRIC_HOST_OOM_KILLS, counts[OOM_KILLS]);
    samples_add_known(samples, METRIC_HOST_SWAP_IN, proc_multiply(counts[SWAPPED_IN], page_bytes));
    samples_add_known(samples, METRIC_HOST_SWAP_OUT, proc_multiply(counts[SWAPPED_OUT], page_bytes));
}

static void add_stat(struct tm_slice text, struct host_facts *facts, struct samples *samples)
{
    facts->forks = proc_parse_field(text, "processes");
    facts->boot_time_seconds = proc_parse_field(text, "btime");
    samples_add_known(samples, METRIC_HOST_FORKS, facts->forks);
    samples_add_known(samples, METRIC_HOST_BOOT_TIME, facts->boot_time_seconds);
    samples_add_known(samples, METRIC_HOST_CONTEXT_SWITCHES, proc_parse_field(text, "ctxt"));

    uint64_t cpus = 0;
    uint64_t number = 0;
    for (struct tm_slice line; tm_slice_take_line(&text, &line);)
        cpus += tm_slice_take_prefix(&line, "cpu") && tm_slice_take_u64(&line, &number);
    if (cpus)
        samples_add_known(samples, METRIC_HOST_CPUS, cpus);
}

/* some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS */
static void add_pressure(struct tm_slice text, struct samples *samples)
{
    for (struct tm_slice line; tm_slice_take_line(&text, &line);) {
        struct tm_slice kind = tm_slice_take_word(&line);
        SAMPLES_LABEL(samples, label_of(LABEL_KIND, kind));
        for (struct tm_slice word; (word = tm_slice_take_word(&line)).len;) {
            uint64_t microseconds = 0;
            if (tm_slice_take_prefix(&word, "total=") && tm_slice_take_u64(&word, &microseconds))
                samples_add(samples, METRIC_HOST_MEMORY_PRESSURE, (double)microseconds / 1e6);
        }
    }
}

/* A file that cannot be read is empty, and all of its figures are absent. */
static struct tm_slice read_file(struct proc_root *root, const char *file)
{
    struct tm_slice text;
    proc_read(root, file, &text);
    return text;
}

/* If so, notes the new total. */
static bool is_due(bool its_turn, uint64_t total_bytes, uint64_t *read_at_bytes)
{
    if (!its_turn && TM_MAX(total_bytes, *read_at_bytes) - TM_MIN(total_bytes, *read_at_bytes) < NOTICEABLE_BYTES)
        return false;
    *read_at_bytes = total_bytes;
    return true;
}

static void renew_slow_figures(struct host_source *source, struct proc_root *root, const struct host_facts *facts)
{
    bool its_turn = source->pass++ % REFRESH_PASSES == 0;
    if (its_turn) {
        uint64_t threads = proc_parse_number(read_file(root, "sys/kernel/threads-max"));
        uint64_t pids = proc_parse_number(read_file(root, "sys/kernel/pid_max"));
        source->thread_limit = TM_MIN(threads, pids);
    }
    if (is_due(its_turn, facts->slab_bytes, &source->slabs_read_at_bytes))
        slabs_read(root, &source->slabs);
    if (is_due(its_turn, facts->shared_bytes, &source->tmpfs_found_at_bytes))
        tmpfs_find(root, &source->tmpfs);
}

struct host_facts host_sample(struct host_source *source, struct proc_root *root, struct samples *samples)
{
    struct host_facts facts;
    samples_label(samples, NULL, 0);
    add_meminfo(read_file(root, "meminfo"), source, &facts, samples);
    add_vmstat(read_file(root, "vmstat"), root->page_bytes, samples);
    add_stat(read_file(root, "stat"), &facts, samples);
    add_arcstats(read_file(root, "spl/kstat/zfs/arcstats"), samples);
    add_loadavg(read_file(root, "loadavg"), &facts, samples);
    renew_slow_figures(source, root, &facts);
    samples_add_known(samples, METRIC_HOST_THREAD_LIMIT, source->thread_limit);

    add_pressure(read_file(root, "pressure/memory"), samples);
    slabs_sample(&source->slabs, samples);
    tmpfs_sample(root, &source->tmpfs, samples);
    return facts;
}

void host_source_free(struct host_source *source)
{
    tmpfs_free(&source->tmpfs);
}
