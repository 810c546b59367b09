#include "reporter/cgroups/placement.h"

#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/map.h"
#include "model/workload.h"
#include "reporter/cgroups/records.h"

enum {
    KEPT_PASSES = 60,
    /* The kubelet links a container's log a moment after it starts, and never that of a pod's sandbox. */
    EAGER_PASSES = 6,
    RETRY_PASSES = 25,
};

struct known_container {
    uint64_t key;
    uint32_t first_pass;
    uint32_t read_pass;
    uint32_t used_pass;
    bool complete;
    bool unnamed;
    char *names; /* container, namespace, pod and tag, each ended by a slash */
};

struct placements {
    int host_root;
    uint32_t pass;
    struct known_container *items;
    size_t count;
    size_t capacity;
};

struct placements *placements_new(int host_root)
{
    struct placements *placements = calloc(1, sizeof *placements);
    if (placements)
        placements->host_root = host_root;
    return placements;
}

void placements_free(struct placements *placements)
{
    if (!placements)
        return;
    for (size_t i = 0; i < placements->count; i++)
        free(placements->items[i].names);
    free(placements->items);
    free(placements);
}

void placements_begin_pass(struct placements *placements)
{
    placements->pass++;
    size_t kept = 0;
    for (size_t i = 0; i < placements->count; i++) {
        if (placements->pass - placements->items[i].used_pass > KEPT_PASSES)
            free(placements->items[i].names);
        else
            placements->items[kept++] = placements->items[i];
    }
    placements->count = kept;
}

size_t placements_unnamed(const struct placements *placements)
{
    size_t count = 0;
    for (size_t i = 0; i < placements->count; i++)
        count += placements->items[i].unnamed;
    return count;
}

static struct known_container *entry_for(struct placements *placements, const struct path_names *path)
{
    uint64_t key = tm_hash(tm_slice_of(path->container_id[0] ? path->container_id : path->pod_uid), 0);
    for (size_t i = 0; i < placements->count; i++) {
        if (placements->items[i].key == key)
            return &placements->items[i];
    }
    if (!TM_RESERVE(placements->items, placements->capacity, placements->count + 1))
        return NULL;
    placements->items[placements->count] = (struct known_container){.key = key, .first_pass = placements->pass};
    return &placements->items[placements->count++];
}

static void read_names(const struct placements *placements, const struct path_names *path,
                       struct known_container *known)
{
    struct container_names found;
    records_look_up(placements->host_root, path, &found);
    struct tm_buffer text = {0};
    tm_buffer_printf(&text, "%s/%s/%s/%s/", found.container.text, found.namespace.text, found.pod.text, found.tag.text);
    free(known->names);
    known->names = text.failed ? NULL : tm_slice_copy(tm_buffer_slice(&text));
    tm_buffer_free(&text);
    known->read_pass = placements->pass;
    known->complete = (!path->container_id[0] || found.container.text[0]) && (!path->pod_uid[0] || found.pod.text[0]);
    known->unnamed = !found.container.text[0] && !found.pod.text[0];
}

bool placements_find(struct placements *placements, struct tm_slice cgroup_path, struct placement *out)
{
    struct path_names path;
    path_names_parse(cgroup_path, &path);
    *out = (struct placement){.unit = path.unit, .is_whole = path.is_whole};
    if (!path.container_id[0] && !path.pod_uid[0])
        return true;

    struct known_container *known = entry_for(placements, &path);
    if (!known)
        return false;
    known->used_pass = placements->pass;
    bool young = placements->pass - known->first_pass < EAGER_PASSES;
    if (!known->names || (!known->complete && placements->pass - known->read_pass >= (young ? 1 : RETRY_PASSES)))
        read_names(placements, &path, known);

    struct tm_slice names = tm_slice_of(known->names);
    out->container = name_of(tm_slice_take_until(&names, '/'));
    out->namespace = name_of(tm_slice_take_until(&names, '/'));
    out->pod = name_of(tm_slice_take_until(&names, '/'));
    out->image_tag = name_of(tm_slice_take_until(&names, '/'));
    out->workload = name_of(workload_of_pod(tm_slice_of(out->pod.text)));
    out->may_change = !known->complete;
    return known->names != NULL;
}
