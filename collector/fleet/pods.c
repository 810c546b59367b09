#include "collector/fleet/pods.h"

#include "collector/fleet/dialect_rows.h"
#include "common/text/units.h"
#include "model/workload.h"

/* A pod that was killed a while ago should still be known. */
#define REMEMBERED_MS TM_MINUTES(30)

/* Valid until the reader's scratch buffer is next used. */
static struct tm_slice key_of(struct reader *reader, struct tm_slice labels)
{
    tm_buffer_add_slice(&reader->scratch, labels_get(labels, TM_SLICE(LABEL_NAMESPACE)));
    tm_buffer_add_char(&reader->scratch, '/');
    tm_buffer_add_slice(&reader->scratch, labels_get(labels, TM_SLICE(LABEL_POD)));
    struct tm_slice key = tm_buffer_slice(&reader->scratch);
    reader_check_memory(reader, !reader->scratch.failed);
    tm_buffer_clear(&reader->scratch);
    return key;
}

static struct tm_slice owner_of(struct tm_slice labels)
{
    return dialect_workload_of_owner(labels_get(labels, TM_SLICE(DIALECT_OWNER_KIND)),
                                     labels_get(labels, TM_SLICE(DIALECT_OWNER_NAME)));
}

static void read_once(struct fleet *fleet, struct pod_directory *directory, const char *metric,
                      struct tm_slice (*value_of)(struct tm_slice labels))
{
    struct reader *reader = &fleet->reader;
    if (!directory->is_read && dialect_rows_exist(fleet, metric, reader->now_ms - REMEMBERED_MS)) {
        const struct readings *keep = reader->newest;
        const char *query =
            reader_text(reader, "last_over_time(%s{" LABEL_POD "!=\"\"}[%lldms])", metric, (long long)REMEMBERED_MS);
        const struct readings *pods = reader_query(reader, query, dialect_rows_request(fleet, &(struct question){0}));
        tm_map_free(&directory->keys);
        directory->values = reader_alloc(reader, pods->count, sizeof *directory->values);
        for (size_t i = 0; directory->values && i < pods->count; i++) {
            size_t at = tm_map_add(&directory->keys, key_of(reader, pods->series[i].labels));
            if (reader_check_memory(reader, at != TM_MAP_NONE))
                directory->values[at] = reader_copy(reader, value_of(pods->series[i].labels));
        }
        reader_release(reader, keep);
    }
    directory->is_read |= reader->status == TM_OK;
}

static struct tm_slice look_up(struct fleet *fleet, const struct pod_directory *directory, struct tm_slice labels)
{
    size_t at = tm_map_find(&directory->keys, key_of(&fleet->reader, labels));
    return at == TM_MAP_NONE || !directory->is_read ? TM_SLICE("") : directory->values[at];
}

struct tm_slice pods_workload(struct fleet *fleet, struct tm_slice labels)
{
    struct tm_slice pod = labels_get(labels, TM_SLICE(LABEL_POD));
    if (!pod.len)
        return pod;
    read_once(fleet, &fleet->pod_workloads, DIALECT_POD_OWNERS, owner_of);
    struct tm_slice owner = look_up(fleet, &fleet->pod_workloads, labels);
    return owner.len ? owner : workload_of_pod(pod);
}

struct tm_slice pods_host(struct fleet *fleet, struct tm_slice labels)
{
    read_once(fleet, &fleet->pod_hosts, DIALECT_POD_HOSTS, dialect_host);
    struct tm_slice host = look_up(fleet, &fleet->pod_hosts, labels);
    return host.len ? host : labels_get(labels, TM_SLICE(DIALECT_NODE));
}

struct any_of pods_on_host(struct fleet *fleet, struct tm_slice host)
{
    struct reader *reader = &fleet->reader;
    struct pod_directory *all = &fleet->pod_hosts;
    read_once(fleet, all, DIALECT_POD_HOSTS, dialect_host);
    if (all->is_read && fleet->pods_by_host.keys.count == 0)
        for (size_t i = 0; i < all->keys.count; i++)
            reader_check_memory(reader, buckets_add(&fleet->pods_by_host, all->values[i], i));
    struct bucket pods = buckets_get(&fleet->pods_by_host, host);
    struct tm_slice *names = reader_alloc(reader, pods.count, sizeof *names);
    for (size_t i = 0; names && i < pods.count; i++) {
        names[i] = all->keys.keys[pods.positions[i]];
        tm_slice_take_until(&names[i], '/');
    }
    return (struct any_of){LABEL_POD, names, names ? pods.count : 0};
}

void pods_free(struct fleet *fleet)
{
    buckets_free(&fleet->pods_by_host);
    tm_map_free(&fleet->pod_workloads.keys);
    tm_map_free(&fleet->pod_hosts.keys);
}
