#include "collector/detect/leaks/neighbours.h"

#define A_POD LABEL_NAMESPACE "," LABEL_POD
#define A_WORKLOAD_ON_A_HOST LABEL_HOST "," LABEL_NAMESPACE "," LABEL_WORKLOAD

static bool has_label(const struct tracked *subject, const char *name)
{
    return subject && labels_get(subject->labels, tm_slice_of(name)).len > 0;
}

static struct tm_slice host_of(const struct tracked *subject)
{
    return labels_get(subject->labels, TM_SLICE(LABEL_HOST));
}

/* Valid until the reader's scratch buffer is next used. */
static struct tm_slice key_of(struct reader *reader, const struct tracked *subject, const char *names)
{
    labels_filter(subject->labels, LABELS_ONLY, names, &reader->scratch);
    struct tm_slice key = tm_buffer_slice(&reader->scratch);
    reader_check_memory(reader, !reader->scratch.failed);
    tm_buffer_clear(&reader->scratch);
    return key;
}

static void file_scraped(struct neighbours *neighbours, struct reader *reader)
{
    const struct tracker *processes = &neighbours->trackers[OWNER_PROCESS],
                         *cgroups = &neighbours->trackers[OWNER_CGROUP];
    struct buckets pods = {0};
    for (size_t i = 0; i < cgroups->labels.count; i++)
        if (has_label(cgroups->items[i], LABEL_POD))
            reader_check_memory(reader, buckets_add(&pods, key_of(reader, cgroups->items[i], A_POD), i));
    for (size_t i = 0; i < processes->labels.count; i++) {
        const struct tracked *process = processes->items[i];
        if (!has_label(process, LABEL_TARGET))
            continue;
        struct bucket pod = buckets_get(&pods, key_of(reader, process, A_POD));
        /* A StatefulSet's pod keeps its name when it moves, so the cgroup that was seen last tells where it is. */
        const struct tracked *cgroup = pod.count ? cgroups->items[pod.positions[pod.count - 1]] : NULL;
        if (cgroup && !tm_slice_equal(host_of(cgroup), host_of(process)))
            reader_check_memory(reader,
                                buckets_add(&neighbours->scraped, key_of(reader, cgroup, A_POD), i) &&
                                    buckets_add(&neighbours->scraped, key_of(reader, cgroup, A_WORKLOAD_ON_A_HOST), i));
    }
    buckets_free(&pods);
}

static void fill(struct neighbours *neighbours, struct reader *reader)
{
    for (enum owner owner = 0; owner < OWNERS; owner++) {
        const struct tracker *tracker = &neighbours->trackers[owner];
        for (size_t i = 0; i < tracker->labels.count; i++)
            if (tracker->items[i])
                reader_check_memory(reader, buckets_add(&neighbours->by_host[owner], host_of(tracker->items[i]), i));
    }
    file_scraped(neighbours, reader);
    neighbours->is_filled = true;
}

struct nearby neighbours_of(struct neighbours *neighbours, struct reader *reader, const struct tracked *outer,
                            enum owner owner)
{
    if (!neighbours->is_filled)
        fill(neighbours, reader);
    struct nearby nearby = {.on_host = buckets_get(&neighbours->by_host[owner], host_of(outer))};
    const char *names = has_label(outer, LABEL_POD) ? A_POD : A_WORKLOAD_ON_A_HOST;
    if (owner == OWNER_PROCESS)
        nearby.in_pods = buckets_get(&neighbours->scraped, key_of(reader, outer, names));
    return nearby;
}

void neighbours_free(struct neighbours *neighbours)
{
    for (enum owner owner = 0; owner < OWNERS; owner++)
        buckets_free(&neighbours->by_host[owner]);
    buckets_free(&neighbours->scraped);
}
