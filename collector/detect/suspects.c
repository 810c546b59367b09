#include "collector/detect/suspects.h"

#include <stdlib.h>

enum { PIDS_IN_EVIDENCE = 200, PIDS_IN_A_SENTENCE = 5, PODS_IN_EVIDENCE = 20 };

void suspects_add(struct pass *pass, struct suspects *suspects, struct suspect *item)
{
    item->labels = reader_copy(pass->reader, item->labels);
    item->key = pass_finding_labels(pass, item->labels);
    tm_buffer_add(&suspects->items, item, suspects->item_size);
    reader_check_memory(pass->reader, !suspects->items.failed);
}

static int order_worst_first(const void *a, const void *b)
{
    const struct suspect *x = a, *y = b;
    int order = tm_slice_compare(x->key, y->key);
    if (order == 0)
        order = (x->score < y->score) - (x->score > y->score);
    return order ? order : tm_slice_compare(x->labels, y->labels);
}

static struct suspect *suspect_at(const struct suspects *suspects, size_t index)
{
    return (void *)(suspects->items.data + index * suspects->item_size);
}

/* Leaves the sentence's part in the reader's scratch buffer. */
static size_t write_pids(struct pass *pass, const struct suspects *suspects, size_t first, size_t end)
{
    struct tm_buffer *words = &pass->reader->scratch;
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        struct tm_slice text = labels_get(suspect_at(suspects, i)->labels, TM_SLICE(LABEL_PID));
        int64_t pid;
        if (!tm_slice_take_i64(&text, &pid))
            continue;
        if (count++ == 0)
            tm_json_open(tm_json_key(&pass->evidence, "pids"), '[');
        if (count <= PIDS_IN_EVIDENCE)
            tm_json_int(&pass->evidence, pid);
        if (count <= PIDS_IN_A_SENTENCE)
            tm_buffer_printf(words, "%s%lld", count > 1 ? " " : "", (long long)pid);
    }
    if (count)
        tm_json_close(&pass->evidence, ']');
    return count;
}

static void write_pods(struct pass *pass, const struct suspects *suspects, size_t first, size_t end)
{
    struct tm_map pods = {0};
    for (size_t i = first; i < end && pods.count < PODS_IN_EVIDENCE; i++) {
        struct tm_slice pod = labels_get(suspect_at(suspects, i)->labels, TM_SLICE(LABEL_POD));
        reader_check_memory(pass->reader, !pod.len || tm_map_add(&pods, pod) != TM_MAP_NONE);
    }
    if (pods.count) {
        tm_json_open(tm_json_key(&pass->evidence, "pods"), '[');
        for (size_t i = 0; i < pods.count; i++)
            tm_json_string(&pass->evidence, pods.keys[i]);
        tm_json_close(&pass->evidence, ']');
    }
    tm_map_free(&pods);
}

void suspects_report(struct pass *pass, struct suspects *suspects,
                     void (*report)(struct pass *pass, const void *worst, size_t processes, const char *pids))
{
    size_t count = suspects->items.len / suspects->item_size;
    if (count)
        qsort(suspects->items.data, count, suspects->item_size, order_worst_first);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct readings *keep = pass->reader->newest;
        while (end < count && tm_slice_equal(suspect_at(suspects, end)->key, suspect_at(suspects, first)->key))
            end++;
        suspect_at(suspects, first)->peers = end - first;
        write_pods(pass, suspects, first, end);
        size_t processes = write_pids(pass, suspects, first, end);
        report(pass, suspect_at(suspects, first), processes, reader_take(pass->reader, &pass->reader->scratch).ptr);
        reader_release(pass->reader, keep);
    }
    tm_buffer_free(&suspects->items);
}
