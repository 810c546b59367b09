/* path_names.h: what a cgroup's path says of the service or container in it. No I/O.
 *
 *                 with the systemd driver                       with cgroupfs
 *     Docker      /system.slice/docker-ID.scope                 /docker/ID
 *     Podman      /machine.slice/libpod-ID.scope/container      /libpod_parent/libpod-ID
 *     containerd  /kubepods.slice/.../kubepods-burstable-podUID.slice/cri-containerd-ID.scope
 *                                                               /kubepods/burstable/podUID/ID
 *     CRI-O       the same, with crio-ID.scope                  /kubepods/burstable/podUID/crio-ID
 *
 * Where containers nest, the innermost counts. */
#pragma once

#include "reporter/naming/name.h"

struct path_names {
    struct name unit;
    char container_id[65];
    char pod_uid[37];
    bool is_whole;    /* the path ends at the container, or at a service outside any */
    uint64_t user_id; /* of the user's slice that it is in, or PROC_ABSENT */
};

/* What the path does not hold is left empty. */
void path_names_parse(struct tm_slice path, struct path_names *out);
