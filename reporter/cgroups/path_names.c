#include "reporter/cgroups/path_names.h"

#include <ctype.h>
#include <stdio.h>

#include "common/proc/fields.h"

enum { ID_BYTES = 64, UID_BYTES = 36, STATIC_POD_UID_BYTES = 32 };

static struct tm_slice without_suffix(struct tm_slice text, const char *suffix)
{
    if (tm_slice_ends_with(text, suffix))
        text.len -= strlen(suffix);
    return text;
}

/* The hex digits, and any of `others`, that the text ends in. */
static struct tm_slice hex_ending(struct tm_slice text, const char *others)
{
    size_t start = text.len;
    while (start && text.ptr[start - 1] &&
           (isxdigit((unsigned char)text.ptr[start - 1]) || strchr(others, text.ptr[start - 1])))
        start--;
    tm_slice_take(&text, start);
    return text;
}

static bool read_container(struct tm_slice folder, struct path_names *out)
{
    struct tm_slice id = hex_ending(without_suffix(folder, ".scope"), "");
    /* conmon watches a container from outside. */
    if (id.len != ID_BYTES || tm_slice_contains(folder, "conmon"))
        return false;
    snprintf(out->container_id, sizeof out->container_id, "%.*s", TM_SLICE_ARG(id));
    return true;
}

static void read_pod(struct tm_slice folder, struct path_names *out)
{
    /* containerd may fold the pod's slice and the container into one name: SLICE:cri-containerd:ID. */
    folder = without_suffix(tm_slice_take_until(&folder, ':'), ".slice");
    struct tm_slice uid = hex_ending(folder, "-_");
    folder.len -= uid.len;
    /* The d of "pod" is a hex digit. */
    if (!tm_slice_ends_with(folder, "po") || !tm_slice_take_prefix(&uid, "d") ||
        (uid.len != UID_BYTES && uid.len != STATIC_POD_UID_BYTES))
        return;
    snprintf(out->pod_uid, sizeof out->pod_uid, "%.*s", TM_SLICE_ARG(uid));
    for (char *mark = out->pod_uid; (mark = strchr(mark, '_'));)
        *mark = '-';
    out->container_id[0] = '\0';
}

/* systemd-run's services are run-u12, run-p12-i34, or run-r and 32 hex digits. */
static bool is_transient(struct tm_slice stem)
{
    return tm_slice_take_prefix(&stem, "run-") && stem.len > 1 && strchr("urp", stem.ptr[0]) &&
           (isdigit((unsigned char)stem.ptr[1]) || hex_ending(stem, "").len == 32);
}

/* That of one connection or one launch, as in sshd@12-10.0.0.1:22-..., but not postgresql@15-main. */
static bool is_passing_instance(struct tm_slice instance)
{
    uint64_t number = 0;
    return hex_ending(instance, "").len >= 32 ||
           (tm_slice_take_u64(&instance, &number) && tm_slice_take_prefix(&instance, "-") &&
            (tm_slice_take_u64(&instance, &number) || tm_slice_contains(instance, ":")));
}

static void read_unit(struct tm_slice folder, struct path_names *out)
{
    struct tm_slice stem = without_suffix(folder, ".service");
    struct tm_slice instance = stem;
    struct tm_slice template = tm_slice_take_until(&instance, '@');
    if (tm_slice_is(template, "user") || is_transient(stem)) {
        out->unit.text[0] = '\0';
    } else if (is_passing_instance(instance)) {
        char text[sizeof out->unit.text];
        snprintf(text, sizeof text, "%.*s@.service", TM_SLICE_ARG(template));
        out->unit = name_of(tm_slice_of(text));
    } else {
        out->unit = name_of(folder);
    }
}

void path_names_parse(struct tm_slice path, struct path_names *out)
{
    *out = (struct path_names){.user_id = PROC_ABSENT};
    while (path.len) {
        struct tm_slice folder = tm_slice_take_until(&path, '/');
        read_pod(folder, out);
        out->is_whole = read_container(folder, out);
        if (out->is_whole) {
            /* The service above is the engine's, unless Podman runs the container as that service. */
            if (!tm_slice_starts_with(folder, "libpod-payload-"))
                out->unit.text[0] = '\0';
        } else if (tm_slice_ends_with(folder, ".service")) {
            read_unit(folder, out);
            out->is_whole = !out->container_id[0];
        } else if (tm_slice_take_prefix(&folder, "user-")) {
            out->user_id = proc_parse_number(folder);
        }
    }
}
