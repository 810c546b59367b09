/* oom_scene.h: where an OOM kill happened, whose memory ran out, and who died.
 *
 * The kernel's counters say only in which cgroup the victim was, and they go when that cgroup does. The rest is read
 * from the samples on either side of the kill. */
#pragma once

#include "collector/detect/pass.h"

struct oom_moment {
    int64_t before_ms; /* the sample before the kill */
    int64_t seen_ms;   /* the one that counts it */
    int64_t after_ms;  /* the one after that, or the same while there is none */
};

enum oom_shortage { OOM_SHORTAGE_UNKNOWN, OOM_SHORTAGE_CGROUP, OOM_SHORTAGE_HOST };

/* It lives in the reader's arena. */
struct oom_scene {
    struct tm_slice labels; /* of the victim's cgroup, or else of the host */
    bool is_inferred;       /* that cgroup was removed before it could count the kill */
    double limit_bytes;     /* the tightest over it; NaN without one */
    enum oom_shortage shortage;
    struct tm_slice victim; /* a program's labels; empty if none stands out */
    double freed_bytes;
};

/* `counted` has the labels of the innermost counter that rose. */
struct oom_scene oom_scene_read(struct pass *pass, struct tm_slice counted, struct oom_moment moment);
