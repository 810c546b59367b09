/* records.h: a container's names, from the files that the kubelet and the container engines keep. It asks no daemon,
 * and takes nothing else from those files. */
#pragma once

#include "reporter/cgroups/path_names.h"

struct container_names {
    struct name container;
    struct name namespace;
    struct name pod;
    struct name tag; /* of the image, unless that is "latest" */
};

/* `host_root` is the open folder of the host's /. What cannot be found is left empty. */
void records_look_up(int host_root, const struct path_names *wanted, struct container_names *out);
