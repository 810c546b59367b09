#include "why/native/perf_ring.h"

#include "common/base/clock.h"
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The registers of a sample come in the kernel's order. These tables give places in that order. */
#if defined(__x86_64__)
/* ax bx cx dx si di bp sp ip r8..r15 */
enum { REGISTER_COUNT = 17, RESULT = 0, STACK_POINTER = 7, INSTRUCTION = 8, HAS_BREAKPOINTS = true };
static const uint64_t REGISTER_MASK = 0xFF01FF;
static const uint8_t argument_places[] = {5, 4, 3};
static const uint8_t dwarf_places[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
#elif defined(__aarch64__)
/* x0..x30 sp pc. To get past a breakpoint, the kernel single-steps the thread here: we keep from that. */
enum { REGISTER_COUNT = 33, RESULT = 0, STACK_POINTER = 31, INSTRUCTION = 32, HAS_BREAKPOINTS = false };
static const uint64_t REGISTER_MASK = 0x1FFFFFFFF;
static const uint8_t argument_places[] = {0, 1, 2};
static const uint8_t dwarf_places[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
#else
enum { REGISTER_COUNT = 1, RESULT = 0, STACK_POINTER = 0, INSTRUCTION = 0, HAS_BREAKPOINTS = false };
static const uint64_t REGISTER_MASK = 0; /* which the kernel refuses, so there are no samples */
static const uint8_t argument_places[] = {0, 0, 0};
static const uint8_t dwarf_places[] = {0};
#endif

enum { SMALLEST_RING_BYTES = 64 << 10, TRIALS = 5, TRIAL_HITS = 20 };

/* With a stack, there follow its bytes, and then how many of them are real. */
struct sample_record {
    struct perf_event_header header;
    uint64_t event_id, time_ns, address, abi;
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_bytes;
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int open_event(struct perf_event_attr *attributes, int32_t thread)
{
    attributes->size = sizeof *attributes;
    attributes->disabled = attributes->exclude_hv = attributes->use_clockid = true;
    attributes->clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_ring_open(int32_t thread, size_t wanted_bytes, struct perf_ring *ring)
{
    struct perf_event_attr holder = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true};
    *ring = (struct perf_ring){.thread = thread, .fd = open_event(&holder, thread)};
    if (ring->fd < 0)
        return false;
    for (ring->bytes = wanted_bytes; ring->bytes >= SMALLEST_RING_BYTES; ring->bytes /= 2) {
        void *memory = mmap(NULL, page_bytes() + ring->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
        if (memory != MAP_FAILED) {
            ring->memory = memory;
            return true;
        }
    }
    close(ring->fd);
    errno = ENOMEM;
    return false;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (!ring->memory)
        return;
    munmap(ring->memory, page_bytes() + ring->bytes);
    close(ring->fd);
    ring->memory = NULL;
}

size_t perf_ring_sample_bytes(uint32_t stack_bytes)
{
    return sizeof(struct sample_record) + stack_bytes + sizeof(uint64_t);
}

int perf_ring_add_event(const struct perf_ring *ring, struct perf_event_request request, uint64_t *event_id)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = request.period,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = request.stack_bytes,
    };
    if (request.breakpoint) {
        attributes.type = PERF_TYPE_BREAKPOINT;
        attributes.config = 0;
        attributes.bp_type = HW_BREAKPOINT_X;
        attributes.bp_addr = request.breakpoint;
        attributes.bp_len = sizeof(long);
        attributes.exclude_kernel = true;
    }
    int event = open_event(&attributes, ring->thread);
    /* It takes privilege to see the faults that the kernel meets for the thread, as when read(2) fills a buffer. */
    if (event < 0 && errno == EACCES && !attributes.exclude_kernel) {
        attributes.exclude_kernel = true;
        event = open_event(&attributes, ring->thread);
    }
    if (event >= 0 &&
        (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) || ioctl(event, PERF_EVENT_IOC_ID, event_id))) {
        close(event);
        return -1;
    }
    return event;
}

bool perf_ring_start_event(int event, uint32_t max_samples)
{
    /* To the kernel, 0 means no limit. */
    return max_samples > 0 && ioctl(event, PERF_EVENT_IOC_REFRESH, max_samples) == 0;
}

static bool parse_sample(const char *bytes, size_t size, struct perf_sample *out)
{
    struct sample_record record;
    if (size < sizeof record)
        return false;
    memcpy(&record, bytes, sizeof record);
    if (record.header.type != PERF_RECORD_SAMPLE || record.abi != PERF_SAMPLE_REGS_ABI_64)
        return false;

    uint64_t real_bytes = 0;
    if (record.stack_bytes && size >= perf_ring_sample_bytes((uint32_t)record.stack_bytes))
        memcpy(&real_bytes, bytes + sizeof record + record.stack_bytes, sizeof real_bytes);
    *out = (struct perf_sample){
        .event_id = record.event_id,
        .time_ns = (int64_t)record.time_ns,
        .fault_address = record.address,
        .result = record.registers[RESULT],
        .snapshot = {.register_count = TM_COUNT(dwarf_places),
                     .instruction = record.registers[INSTRUCTION],
                     .stack_pointer = record.registers[STACK_POINTER],
                     .stack = {bytes + sizeof record, real_bytes}},
    };
    for (size_t i = 0; i < PERF_RING_MAX_ARGUMENTS; i++)
        out->arguments[i] = record.registers[argument_places[i]];
    for (size_t i = 0; i < TM_COUNT(dwarf_places); i++)
        out->snapshot.registers[i] = record.registers[dwarf_places[i]];
    return true;
}

void perf_ring_drain(struct perf_ring *ring, void (*visit)(void *context, const struct perf_sample *sample),
                     void *context)
{
    struct perf_event_mmap_page *control = (void *)ring->memory;
    const char *data = ring->memory + page_bytes();
    char joined[UINT16_MAX];
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = control->data_tail; tail < head;) {
        size_t offset = tail % ring->bytes, before_wrap = ring->bytes - offset;
        const char *record = data + offset;
        struct perf_event_header header;
        memcpy(&header, record, sizeof header);
        if (header.size > before_wrap) {
            memcpy(joined, record, before_wrap);
            memcpy(joined + before_wrap, data, header.size - before_wrap);
            record = joined;
        }
        struct perf_sample sample;
        if (parse_sample(record, header.size, &sample))
            visit(context, &sample);
        tail += header.size;
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

static void count_sample(void *context, const struct perf_sample *sample)
{
    (void)sample;
    ++*(int *)context;
}

static void trial_function(void)
{
    __asm__ volatile("");
}

double perf_ring_hit_seconds(uint32_t stack_bytes)
{
    struct perf_ring ring;
    if (!HAS_BREAKPOINTS || !perf_ring_open(0, 1 << 20, &ring))
        return 0;
    void (*volatile call)(void) = trial_function;
    uint64_t id = 0;
    int event = perf_ring_add_event(&ring, (struct perf_event_request){(uintptr_t)call, stack_bytes, 1}, &id);
    int samples = 0;
    double least = INFINITY;
    if (event >= 0 && perf_ring_start_event(event, TRIALS * TRIAL_HITS)) {
        for (int trial = 0; trial < TRIALS; trial++) {
            int64_t start_ns = tm_thread_cpu_ns();
            for (int hit = 0; hit < TRIAL_HITS; hit++)
                call();
            least = fmin(least, (double)(tm_thread_cpu_ns() - start_ns) / 1e9 / TRIAL_HITS);
            perf_ring_drain(&ring, count_sample, &samples);
        }
    }
    if (event >= 0)
        close(event);
    perf_ring_close(&ring);
    return samples ? least : 0;
}
