#include "common/proc/node.h"

#include "common/base/files.h"
#include "common/proc/fields.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

enum { MAX_LIST_BYTES = 1 << 20 };

static uint64_t node_default_heap_limit(uint64_t memory_bytes)
{
    /* V8's Heap::HeapSizeFromPhysicalMemory, for 64 bits. */
    if (memory_bytes == PROC_ABSENT)
        return PROC_ABSENT;
    return memory_bytes >= 15 * GIB ? 4 * GIB : TM_MIN(TM_MAX(memory_bytes / 2, 256 * MIB), 2 * GIB);
}

struct heap_options {
    uint64_t old_space_mib;
    uint64_t old_space_percent;
    uint64_t whole_heap_mib;
};

/* V8 takes _ for -, and one dash for two. */
static bool is_option(struct tm_slice word, const char *name)
{
    if (!tm_slice_take_prefix(&word, "--") && !tm_slice_take_prefix(&word, "-"))
        return false;
    bool same = word.len == strlen(name);
    for (size_t i = 0; same && i < word.len; i++)
        same = (word.ptr[i] == '_' ? '-' : word.ptr[i]) == name[i];
    return same;
}

static void read_option(struct tm_slice word, struct heap_options *options)
{
    tm_slice_take_prefix(&word, "\"");
    struct tm_slice name = tm_slice_take_until(&word, '=');
    tm_slice_take_prefix(&word, "\"");
    if (is_option(name, "max-old-space-size"))
        tm_slice_take_u64(&word, &options->old_space_mib);
    else if (is_option(name, "max-old-space-size-percentage"))
        tm_slice_take_u64(&word, &options->old_space_percent);
    else if (is_option(name, "max-heap-size"))
        tm_slice_take_u64(&word, &options->whole_heap_mib);
}

static uint64_t limit_of(struct heap_options options, uint64_t memory_bytes)
{
    if (options.old_space_percent && memory_bytes != PROC_ABSENT)
        return proc_multiply(memory_bytes / 100, options.old_space_percent);
    uint64_t mib = options.old_space_mib ? options.old_space_mib : options.whole_heap_mib;
    return mib ? proc_multiply(mib, MIB) : PROC_ABSENT;
}

uint64_t node_parse_command_line(struct tm_slice cmdline, uint64_t memory_bytes)
{
    struct heap_options options = {0};
    tm_slice_take_until(&cmdline, '\0');
    for (;;) {
        /* What follows the script is the script's, however much it looks like an option of Node's. */
        struct tm_slice word = tm_slice_take_until(&cmdline, '\0');
        if (!tm_slice_starts_with(word, "-") || tm_slice_is(word, "-") || tm_slice_is(word, "--"))
            return limit_of(options, memory_bytes);
        if (proc_words_have(NODE_VALUED_OPTIONS " -e -p -pe --eval --print", word))
            tm_slice_take_until(&cmdline, '\0');
        read_option(word, &options);
    }
}

uint64_t node_parse_environment(struct tm_slice environment, uint64_t memory_bytes)
{
    struct heap_options options = {0};
    while (environment.len) {
        struct tm_slice variable = tm_slice_take_until(&environment, '\0');
        if (!tm_slice_take_prefix(&variable, "NODE_OPTIONS="))
            continue;
        for (struct tm_slice word; (word = tm_slice_take_word(&variable)).len;)
            read_option(word, &options);
        break;
    }
    return limit_of(options, memory_bytes);
}

uint64_t node_read_heap_limit(struct proc_root *root, int32_t pid, uint64_t memory_bytes)
{
    struct tm_buffer *text = &root->scratch;
    if (!file_read(root->dir, proc_path_of(pid, "cmdline").text, MAX_LIST_BYTES, text))
        return PROC_ABSENT;
    uint64_t limit_bytes = node_parse_command_line(tm_buffer_slice(text), memory_bytes);
    if (limit_bytes != PROC_ABSENT || !file_read(root->dir, proc_path_of(pid, "environ").text, MAX_LIST_BYTES, text))
        return limit_bytes;

    limit_bytes = node_parse_environment(tm_buffer_slice(text), memory_bytes);
    explicit_bzero(text->data, text->len);
    return limit_bytes != PROC_ABSENT ? limit_bytes : node_default_heap_limit(memory_bytes);
}

struct heap_sum {
    uint64_t mapping_bytes;
    uint64_t total_bytes;
};

/* V8 maps its pages with MAP_NORESERVE (nr) and MADV_DONTFORK (dc). Allocators do not do the second. */
static bool sum_line(void *context, struct tm_slice line)
{
    struct heap_sum *sum = context;
    if (tm_slice_take_prefix(&line, "Anonymous:") || tm_slice_take_prefix(&line, "Swap:")) {
        sum->mapping_bytes += proc_or_zero(proc_parse_number(line));
    } else if (tm_slice_take_prefix(&line, "VmFlags:")) {
        if (tm_slice_contains(line, " dc") && tm_slice_contains(line, " nr"))
            sum->total_bytes += sum->mapping_bytes;
        sum->mapping_bytes = 0;
    }
    return true;
}

uint64_t node_read_heap(struct proc_root *root, int32_t pid)
{
    struct heap_sum sum = {0};
    bool ok = file_read_lines(root->dir, proc_path_of(pid, "smaps").text, sum_line, &sum);
    return ok && sum.total_bytes ? sum.total_bytes : PROC_ABSENT;
}
