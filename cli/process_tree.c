#include "cli/process_tree.h"

#include "common/base/files.h"
#include "common/proc/jvm.h"
#include "common/proc/pid.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEAST_JVM_THREADS = 5, SAMPLES_BETWEEN_FULL_LISTS = 20 };

#define JUMP_RATIO 1.05

struct tree_process {
    int32_t pid, parent;
    uint64_t start_ticks, threads, layout;
    enum { SIDE_UNKNOWN, SIDE_INSIDE, SIDE_OUTSIDE } side;

    /* These pass from one sample to the next. */
    bool was_measured, is_jvm;
    double first_bytes;
    struct jvm_counters counters;
};

static int by_pid(const void *left, const void *right)
{
    const struct tree_process *a = left, *b = right;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct tree_process *find(const struct tree_processes *list, int32_t pid)
{
    struct tree_process key = {.pid = pid};
    return list->count ? bsearch(&key, list->items, list->count, sizeof key, by_pid) : NULL;
}

/* A process that is outside stays so. It is read again only now and then, in case its pid was reused. */
static void list_processes(struct process_tree *tree)
{
    struct tree_processes spare = tree->before;
    tree->before = tree->now;
    tree->now = spare;
    tree->now.count = 0;
    bool is_full = tree->listings++ % SAMPLES_BETWEEN_FULL_LISTS == 0;
    if (!proc_list(&tree->root, ".", &tree->pids))
        return;
    for (const int32_t *pid = tree->pids.items; pid < tree->pids.items + tree->pids.count; pid++) {
        struct tm_slice text;
        struct proc_stat stat;
        const struct tree_process *known = find(&tree->before, *pid);
        if (!TM_RESERVE(tree->now.items, tree->now.capacity, tree->now.count + 1))
            return;
        if (known && known->side == SIDE_OUTSIDE && !is_full) {
            tree->now.items[tree->now.count++] = *known;
            continue;
        }
        if (!proc_read_pid(&tree->root, *pid, "stat", &text) || !proc_parse_stat(text, &stat))
            continue;
        struct tree_process *process = &tree->now.items[tree->now.count++];
        *process = known && known->start_ticks == stat.start_ticks
                       ? *known
                       : (struct tree_process){.pid = *pid, .start_ticks = stat.start_ticks};
        process->parent = (int32_t)stat.parent;
        process->threads = stat.threads;
        process->layout = stat.layout;
        process->side = *pid == getpid() ? SIDE_OUTSIDE : *pid == tree->top ? SIDE_INSIDE : SIDE_UNKNOWN;
    }
}

/* Climbs to the first ancestor whose side is known. The climb is marked as it goes, since a listing made while pids are
 * reused can hold a loop. */
static bool is_inside(const struct process_tree *tree, struct tree_process *process)
{
    struct tree_process *top = process;
    for (; top && top->side == SIDE_UNKNOWN; top = find(&tree->now, top->parent)) {
        top->side = top->parent == tree->top ? SIDE_INSIDE : SIDE_OUTSIDE;
        if (top->side == SIDE_INSIDE)
            break;
    }
    if (!top || top->side != SIDE_INSIDE)
        return false;
    for (; process != top; process = find(&tree->now, process->parent))
        process->side = SIDE_INSIDE;
    return true;
}

static bool read_memory(struct proc_root *root, int32_t pid, bool may_share, double *values)
{
    static const char *const shares[] = {"Pss_Anon", "SwapPss", "Pss_Shmem"};
    static const char *const wholes[] = {"RssAnon", "VmSwap", "RssShmem"};
    uint64_t bytes[] = {PROC_ABSENT, PROC_ABSENT, PROC_ABSENT};
    struct tm_slice text;
    /* Shares cost a walk of the page tables, and a set-uid child hides them. */
    if (may_share && proc_read_pid(root, pid, "smaps_rollup", &text))
        proc_parse_fields(text, shares, TM_COUNT(shares), bytes);
    if (bytes[0] == PROC_ABSENT && proc_read_pid(root, pid, "status", &text)) {
        proc_parse_fields(text, wholes, TM_COUNT(wholes), bytes);
        bytes[0] = proc_subtract(proc_parse_status(text).anonymous_bytes, proc_or_zero(bytes[1]));
    }
    values[TREE_NATIVE] = values[TREE_ANONYMOUS] = (double)(proc_or_zero(bytes[0]) + proc_or_zero(bytes[1]));
    values[TREE_SHARED] = (double)proc_or_zero(bytes[2]);
    return bytes[0] != PROC_ABSENT;
}

/* HotSpot reserves its heap in one piece, below what else is that large. ZGC maps a file in memory instead. */
struct heap_search {
    uint64_t least_bytes;
    uint64_t start, end, touched_bytes; /* of the latest stretch of adjoining mappings without a name */
    bool is_shared;
};

static bool visit_smaps_line(void *context, struct tm_slice line)
{
    struct heap_search *search = context;
    struct tm_slice rest = line;
    uint64_t start, end;
    if (!tm_slice_take_hex(&rest, &start) || !tm_slice_take_prefix(&rest, "-") || !tm_slice_take_hex(&rest, &end)) {
        search->touched_bytes +=
            proc_or_zero(proc_parse_field(line, "Anonymous")) + proc_or_zero(proc_parse_field(line, "Swap"));
        return true;
    }
    for (int word = 0; word < 4; word++)
        tm_slice_take_word(&rest);
    bool is_named = tm_slice_trim(rest).len > 0;
    search->is_shared = tm_slice_contains(rest, "memfd:java_heap");
    if (search->is_shared)
        return false;
    if (is_named || start != search->end) {
        if (search->end - search->start >= search->least_bytes)
            return false;
        search->start = is_named ? end : start;
        search->touched_bytes = 0;
    }
    search->end = end;
    return true;
}

/* Returns whether it is a JVM that takes requests. */
static bool read_jvm(struct proc_root *root, struct tree_process *process, double *values, double *limit_bytes)
{
    struct jvm_heap heap;
    if (!process->is_jvm && process->threads >= LEAST_JVM_THREADS)
        process->is_jvm = jvm_find_counters(root, process->pid, &process->counters);
    if (!process->is_jvm || !jvm_read_heap(root, process->pid, &process->counters, &heap))
        return false;
    struct heap_search search = {.least_bytes = heap.limit_bytes / 10 * 9};
    (void)file_read_lines(root->dir, proc_path_of(process->pid, "smaps").text, visit_smaps_line, &search);
    if (search.is_shared)
        values[TREE_SHARED] = 0;
    else
        values[TREE_NATIVE] = fmax(values[TREE_NATIVE] - (double)search.touched_bytes, 0);
    values[TREE_HEAP] = (double)heap.used_bytes;
    *limit_bytes += (double)heap.limit_bytes;
    return heap.takes_requests;
}

/* Returns the number of members. */
static size_t measure_members(struct process_tree *tree, struct tree_sample *out)
{
    list_processes(tree);
    size_t members = 0;
    for (size_t i = 0; i < tree->now.count; i++)
        members += is_inside(tree, &tree->now.items[i]);

    double most_growth = -INFINITY, fullest_heap = -INFINITY;
    *out = (struct tree_sample){0};
    for (size_t i = 0; i < tree->now.count; i++) {
        struct tree_process *process = &tree->now.items[i];
        double own[TREE_MEASURES] = {[TREE_THREADS] = (double)process->threads};
        if (process->side != SIDE_INSIDE || !read_memory(&tree->root, process->pid, members > 1, own))
            continue;
        if (read_jvm(&tree->root, process, own, &out->heap_limit_bytes) && own[TREE_HEAP] > fullest_heap) {
            fullest_heap = own[TREE_HEAP];
            out->fullest_jvm = process->pid;
        }
        if (proc_list(&tree->root, proc_path_of(process->pid, "fd").text, &tree->pids))
            own[TREE_DESCRIPTORS] = (double)tree->pids.count;
        for (size_t measure = 0; measure < TREE_MEASURES; measure++)
            out->values[measure] += own[measure];

        double bytes = own[TREE_NATIVE] + own[TREE_HEAP] + own[TREE_SHARED];
        process->first_bytes = process->was_measured ? fmin(process->first_bytes, bytes) : bytes;
        process->was_measured = true;
        if (bytes - process->first_bytes > most_growth) {
            most_growth = bytes - process->first_bytes;
            out->grower = (struct tree_member){process->pid, process->layout};
        }
    }
    return members;
}

/* Processes are read one after another. If one forks or exits meanwhile, their shares of a page add up to more than
 * the page. So a jump counts only as far as a second reading bears it out. */
bool process_tree_sample(struct process_tree *tree, struct tree_sample *out)
{
    size_t members = measure_members(tree, out);
    if (members > 1 && out->values[TREE_ANONYMOUS] > JUMP_RATIO * tree->anonymous_bytes) {
        struct tree_sample again;
        measure_members(tree, &again);
        if (again.values[TREE_ANONYMOUS] < out->values[TREE_ANONYMOUS])
            *out = again;
    }
    tree->anonymous_bytes = out->values[TREE_ANONYMOUS];
    return out->grower.pid != 0;
}

enum tm_status process_tree_open(int32_t top, struct process_tree *out, struct tm_error *err)
{
    *out = (struct process_tree){.top = top};
    return proc_root_open("/proc", &out->root, err);
}

void process_tree_close(struct process_tree *tree)
{
    proc_root_close(&tree->root);
    free(tree->pids.items);
    free(tree->now.items);
    free(tree->before.items);
}
