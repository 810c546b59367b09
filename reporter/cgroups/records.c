#include "reporter/cgroups/records.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/files.h"
#include "common/proc/smaps.h"

enum { MAX_RECORD_BYTES = 4 << 20, MIN_ID_BYTES = 12 };

struct record_search {
    int host_root;
    const struct path_names *wanted;
    struct container_names *names;
    struct tm_buffer text;
};

/* All engines keep names and tags to these characters, so anything else is not one. */
static void set_name(struct name *name, struct tm_slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isalnum((unsigned char)text.ptr[i]) && text.ptr[i] != '-' && text.ptr[i] != '_' && text.ptr[i] != '.')
            return;
    }
    if (text.len && !name->text[0])
        *name = name_of(text);
}

/* registry:5000/team/shop:1.4@sha256:... */
static void set_tag(struct container_names *names, struct tm_slice image)
{
    struct tm_slice tag = proc_path_basename(tm_slice_take_until(&image, '@'));
    if (!tm_slice_is(tm_slice_take_until(&tag, ':'), "sha256") && !tm_slice_is(tag, "latest"))
        set_name(&names->tag, tag);
}

static struct tm_slice string_at(const json_t *object, const char *key)
{
    return tm_slice_of(json_string_value(json_object_get(object, key)));
}

/* FOLDER/ID/FILE, or NULL. The caller releases it. */
static json_t *read_record(struct record_search *search, const char *folder, const char *id, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", folder, id, file);
    /* A user's own records could be links to a device. */
    struct stat status;
    bool ok = fstatat(search->host_root, path, &status, 0) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
              file_read(search->host_root, path, MAX_RECORD_BYTES, &search->text);
    /* A limit such as 2^64 - 1 is too large for an integer. */
    return ok ? json_loadb(search->text.data, search->text.len, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
}

/* POD_NAMESPACE_CONTAINER-ID.log. The kubelet cuts the id short where the name would not fit. */
static bool read_container_link(struct record_search *search, struct tm_slice name)
{
    struct tm_slice pod = tm_slice_take_until(&name, '_');
    struct tm_slice namespace = tm_slice_take_until(&name, '_');
    const char *dash = name.len ? memrchr(name.ptr, '-', name.len) : NULL;
    if (!dash)
        return false;
    struct tm_slice container = tm_slice_take(&name, (size_t)(dash - name.ptr));
    tm_slice_take(&name, 1);
    struct tm_slice id = tm_slice_take_until(&name, '.');
    if (id.len < MIN_ID_BYTES || strncmp(search->wanted->container_id, id.ptr, id.len) != 0)
        return false;
    set_name(&search->names->pod, pod);
    set_name(&search->names->namespace, namespace);
    set_name(&search->names->container, container);
    return true;
}

/* NAMESPACE_POD_UID */
static bool read_pod_folder(struct record_search *search, struct tm_slice name)
{
    struct tm_slice namespace = tm_slice_take_until(&name, '_');
    struct tm_slice pod = tm_slice_take_until(&name, '_');
    if (!tm_slice_is(name, search->wanted->pod_uid))
        return false;
    set_name(&search->names->pod, pod);
    set_name(&search->names->namespace, namespace);
    return true;
}

static bool search_folder(struct record_search *search, const char *path,
                          bool (*read_entry)(struct record_search *search, struct tm_slice name))
{
    DIR *folder = folder_open(search->host_root, path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = read_entry(search, tm_slice_of(entry->d_name));
    closedir(folder);
    return found;
}

static void read_docker(struct record_search *search, const char *folder)
{
    json_t *record = read_record(search, folder, search->wanted->container_id, "config.v2.json");
    const json_t *config = json_object_get(record, "Config");
    set_tag(search->names, string_at(config, "Image"));
    if (!search->wanted->pod_uid[0]) {
        /* The name of a task of a swarm is new at each start. */
        set_name(&search->names->container,
                 string_at(json_object_get(config, "Labels"), "com.docker.swarm.service.name"));
        set_name(&search->names->container, proc_path_basename(string_at(record, "Name")));
    }
    json_decref(record);
}

/* A list of {"id": ..., "names": [...], "metadata": "JSON again, as a string"}. */
static void read_podman(struct record_search *search, const char *folder, const char *store, const char *file)
{
    json_t *list = read_record(search, folder, store, file);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *record = json_array_get(list, i);
        if (!tm_slice_is(string_at(record, "id"), search->wanted->container_id))
            continue;
        set_name(&search->names->container,
                 tm_slice_of(json_string_value(json_array_get(json_object_get(record, "names"), 0))));
        struct tm_slice text = string_at(record, "metadata");
        json_t *metadata = json_loadb(text.ptr, text.len, 0, NULL);
        set_tag(search->names, string_at(metadata, "image-name"));
        json_decref(metadata);
    }
    json_decref(list);
}

/* The folders in which the engines keep their data: the system's, or a user's own. */
static void read_engines(struct record_search *search, const char *data)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "./%s/docker/containers", data);
    read_docker(search, folder);
    if (search->wanted->pod_uid[0])
        return;
    snprintf(folder, sizeof folder, "./%s/containers/storage", data);
    static const char *const stores[] = {"overlay-containers", "btrfs-containers", "zfs-containers", "vfs-containers"};
    for (size_t i = 0; i < TM_COUNT(stores) && !search->names->container.text[0]; i++) {
        read_podman(search, folder, stores[i], "containers.json");
        read_podman(search, folder, stores[i], "volatile-containers.json");
    }
}

static void read_rootless_engines(struct record_search *search)
{
    char room[4096];
    char data[PATH_MAX / 2];
    struct passwd entry;
    struct passwd *user = NULL;
    getpwuid_r((uid_t)search->wanted->user_id, &entry, room, sizeof room, &user);
    if (user) {
        snprintf(data, sizeof data, "%s/.local/share", user->pw_dir);
        read_engines(search, data);
    }
}

/* The annotations of the OCI bundle, which is all that containerd and CRI-O keep in plain files. */
static void read_bundles(struct record_search *search)
{
    static const struct {
        const char *folder;
        const char *file;
    } bundles[] = {
        {"run/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json"},
        {"run/containerd/io.containerd.runtime.v2.task/default", "config.json"},
        {"run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json"},
        {"run/containers/storage/overlay-containers", "userdata/config.json"},
    };
    for (size_t i = 0; i < TM_COUNT(bundles); i++) {
        json_t *record = read_record(search, bundles[i].folder, search->wanted->container_id, bundles[i].file);
        const json_t *annotations = json_object_get(record, "annotations");
        set_tag(search->names, string_at(annotations, "io.kubernetes.cri.image-name"));
        set_tag(search->names, string_at(annotations, "io.kubernetes.cri-o.ImageName"));
        set_name(&search->names->container, string_at(annotations, "io.kubernetes.cri.container-name"));
        set_name(&search->names->container, string_at(annotations, "nerdctl/name"));
        json_decref(record);
    }
}

void records_look_up(int host_root, const struct path_names *wanted, struct container_names *out)
{
    *out = (struct container_names){0};
    struct record_search search = {host_root, wanted, out, {0}};
    bool linked = wanted->container_id[0] && search_folder(&search, "var/log/containers", read_container_link);
    if (!linked && wanted->pod_uid[0])
        search_folder(&search, "var/log/pods", read_pod_folder);
    if (wanted->container_id[0]) {
        if (wanted->user_id != PROC_ABSENT)
            read_rootless_engines(&search);
        read_engines(&search, "var/lib");
        read_bundles(&search);
    }
    tm_buffer_free(&search.text);
}
