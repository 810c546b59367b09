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

static struct tm_slice look_up(struct fleet *fleet, struct pod_directory *directory, const char *metric,
                               struct tm_slice (*value_of)(struct tm_slice labels), struct tm_slice labels)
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
    directory->is_read = reader->status == TM_OK;
    size_t at = tm_map_find(&directory->keys, key_of(reader, labels));
    return at == TM_MAP_NONE || !directory->is_read ? TM_SLICE("") : directory->values[at];
}

struct tm_slice pods_workload(struct fleet *fleet, struct tm_slice labels)
{
    struct tm_slice pod = labels_get(labels, TM_SLICE(LABEL_POD));
    if (!pod.len)
        return pod;
    struct tm_slice owner = look_up(fleet, &fleet->pod_workloads, DIALECT_POD_OWNERS, owner_of, labels);
    return owner.len ? owner : workload_of_pod(pod);
}

struct tm_slice pods_host(struct fleet *fleet, struct tm_slice labels)
{
    struct tm_slice host = look_up(fleet, &fleet->pod_hosts, DIALECT_POD_HOSTS, dialect_host, labels);
    return host.len ? host : labels_get(labels, TM_SLICE(DIALECT_NODE));
}

void pods_free(struct fleet *fleet)
{
    tm_map_free(&fleet->pod_workloads.keys);
    tm_map_free(&fleet->pod_hosts.keys);
}
