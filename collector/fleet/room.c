#include "collector/fleet/room.h"

#include <math.h>

#define A_USER LABEL_HOST "," LABEL_USER
#define A_CONTAINER LABEL_NAMESPACE "," LABEL_WORKLOAD "," LABEL_POD "," LABEL_CONTAINER

const struct limit limits[LIMITS] = {
    [LIMIT_ADDRESS_SPACE] = {"address_space", "address-space limit", "its address space", RESOURCE_ADDRESS_SPACE,
                             SUBJECT_PROCESS, QUANTITY_ADDRESS_LIMIT, QUANTITY_VIRTUAL},
    [LIMIT_HEAP] = {"heap", "heap limit", "its heap", RESOURCE_HEAP, SUBJECT_PROCESS, QUANTITY_HEAP_LIMIT,
                    QUANTITY_HEAP},
    [LIMIT_DESCRIPTORS] = {"descriptors", "limit on descriptors", "its limit on descriptors", RESOURCE_DESCRIPTORS,
                           SUBJECT_PROCESS, QUANTITY_DESCRIPTOR_LIMIT, QUANTITY_DESCRIPTORS},
    [LIMIT_USER_THREADS] = {"user_threads", "limit on threads (ulimit -u)", "its user's limit on threads",
                            RESOURCE_TASKS, SUBJECT_PROCESS, QUANTITY_THREAD_LIMIT, QUANTITY_THREADS},
    [LIMIT_CGROUP] = {"cgroup", "memory limit", "its cgroup's memory", RESOURCE_MEMORY, SUBJECT_CGROUP,
                      QUANTITY_MEMORY_LIMIT, QUANTITY_UNRECLAIMABLE},
    /* For a cgroup whose parents cannot be seen, as from inside a container. */
    [LIMIT_CGROUP_INHERITED] = {"cgroup", "memory limit", "its cgroup's memory", RESOURCE_MEMORY, SUBJECT_CGROUP,
                                QUANTITY_INHERITED_LIMIT, QUANTITY_UNRECLAIMABLE},
    [LIMIT_CGROUP_HIGH] = {"cgroup_high", "throttling mark (memory.high)", "the room below its cgroup's memory.high",
                           RESOURCE_MEMORY, SUBJECT_CGROUP, QUANTITY_THROTTLE_LIMIT, QUANTITY_UNRECLAIMABLE},
    [LIMIT_CGROUP_THREADS] = {"pids", "limit on threads (pids.max)", "its cgroup's pids.max", RESOURCE_TASKS,
                              SUBJECT_CGROUP, QUANTITY_THREAD_LIMIT, QUANTITY_THREADS},
    [LIMIT_TMPFS] = {"tmpfs", "size", "the tmpfs", RESOURCE_TMPFS, SUBJECT_MOUNT, QUANTITY_TOTAL, QUANTITY_SHARED},
    [LIMIT_HOST] = {"host", "memory", "the host's free memory", RESOURCE_MEMORY, SUBJECT_HOST, QUANTITY_TOTAL,
                    QUANTITY_NONE},
    [LIMIT_HOST_THREADS] = {"host_threads", "limit on threads", "the host's limit on threads", RESOURCE_TASKS,
                            SUBJECT_HOST, QUANTITY_THREAD_LIMIT, QUANTITY_THREADS},
};

/* The labels of the series that counts against the limit of a subject. */
static struct tm_slice usage_labels(struct reader *reader, const struct limit *limit, struct tm_slice labels)
{
    return limit == &limits[LIMIT_USER_THREADS] ? reader_filter(reader, labels, LABELS_ONLY, A_USER) : labels;
}

static struct question usage_question(struct reader *reader, const struct limit *limit, struct tm_slice labels)
{
    labels = usage_labels(reader, limit, labels);
    /* The limit is the process's own, but all of its user's threads count against it. */
    if (limit == &limits[LIMIT_USER_THREADS])
        return (struct question){SUBJECT_USER, QUANTITY_THREADS, .labels = labels, .combine = COMBINE_MAX,
                                 .by = A_USER};
    return (struct question){limit->subject, limit->used ? limit->used : QUANTITY_AVAILABLE, .or_stand_in = true,
                             .labels = labels};
}

/* A pool of huge pages cannot run out, and ZFS gives its cache back on demand. */
static struct room *read_hosts(struct fleet *fleet, struct tm_slice labels, size_t *count)
{
    const struct readings *available = fleet_now(fleet, SUBJECT_HOST, QUANTITY_AVAILABLE, labels);
    struct readings *total = fleet_now(fleet, SUBJECT_HOST, QUANTITY_TOTAL, labels);
    struct readings *cache = fleet_now(fleet, SUBJECT_HOST, QUANTITY_ZFS_CACHE, labels);
    struct readings *pool = fleet_now(fleet, SUBJECT_HOST, QUANTITY_HUGE_PAGES, labels);
    struct room *rooms = reader_alloc(&fleet->reader, available->count, sizeof *rooms);
    for (*count = 0; rooms && *count < available->count; ++*count) {
        struct tm_slice host = available->series[*count].labels;
        double size = readings_value(total, host) - fmax(readings_value(pool, host), 0);
        double left = points_last(available->series[*count].points) + fmax(readings_value(cache, host), 0);
        rooms[*count] = (struct room){&limits[LIMIT_HOST], host, size, size - left, left};
    }
    return rooms;
}

/* Whether the cgroup that sets an inherited limit reports it too. */
static bool is_set_in_sight(struct fleet *fleet, struct readings *setters, struct tm_slice labels)
{
    struct reader *reader = &fleet->reader;
    struct tm_slice host = reader_filter(reader, labels, LABELS_ONLY, LABEL_HOST);
    for (struct tm_slice path = labels_get(labels, TM_SLICE(LABEL_CGROUP)); setters->count && path.len;) {
        if (readings_find(setters, reader_set_label(reader, host, LABEL_CGROUP, path)) != TM_MAP_NONE)
            return true;
        const char *slash = path.len > 1 ? memrchr(path.ptr, '/', path.len) : NULL;
        path.len = slash ? TM_MAX((size_t)(slash - path.ptr), 1) : 0;
    }
    return false;
}

struct room *rooms_under(struct fleet *fleet, const struct limit *limit, struct tm_slice labels, size_t *count)
{
    struct reader *reader = &fleet->reader;
    if (limit == &limits[LIMIT_HOST])
        return read_hosts(fleet, labels, count);
    const struct readings *sizes = fleet_now(fleet, limit->subject, limit->size, labels);
    struct readings *setters = &reader->empty;
    if (sizes->count && limit == &limits[LIMIT_CGROUP_INHERITED])
        setters = fleet_ask(fleet, (struct question){SUBJECT_CGROUP, QUANTITY_MEMORY_LIMIT,
                                                     .labels = reader_filter(reader, labels, LABELS_ONLY, LABEL_HOST),
                                                     .combine = COMBINE_MIN, .by = LABEL_HOST "," LABEL_CGROUP});
    struct room *rooms = reader_alloc(reader, sizes->count, sizeof *rooms);
    size_t found = 0;
    for (const struct history_series *size = sizes->series; rooms && size < sizes->series + sizes->count; size++)
        if (points_last(size->points) > 0 && !(setters->count && is_set_in_sight(fleet, setters, size->labels)))
            rooms[found++] = (struct room){limit, size->labels, .size = points_last(size->points)};
    struct readings *used = found ? fleet_ask(fleet, usage_question(reader, limit, labels)) : &reader->empty;
    *count = 0;
    for (size_t i = 0; i < found; i++) {
        rooms[i].used = readings_value(used, usage_labels(reader, limit, rooms[i].labels));
        rooms[i].left = rooms[i].used >= rooms[i].size ? 0 : rooms[i].size - rooms[i].used;
        if (!isnan(rooms[i].used))
            rooms[(*count)++] = rooms[i];
    }
    return rooms;
}

/* Where a subject lies, and what of it grows. */
struct place {
    enum subject subject;
    struct tm_slice labels;
    const struct readings *members; /* series whose labels name its cgroups, if any does */
    const struct readings *pods;    /* or else those whose labels name its containers in pods */
    enum quantity growing;
    double spare; /* memory that it holds already, and can grow into */
};

static bool lies_in(const struct place *place, const struct room *room)
{
    for (size_t i = 0; i < place->members->count; i++) {
        struct tm_slice member = place->members->series[i].labels;
        /* In cgroup v1, threads are counted in a hierarchy of their own. */
        struct tm_slice path = labels_get(member, TM_SLICE(LABEL_PIDS_CGROUP));
        if (!path.len || room->limit->resource != RESOURCE_TASKS)
            path = labels_get(member, TM_SLICE(LABEL_CGROUP));
        if (cgroup_encloses(labels_get(room->labels, TM_SLICE(LABEL_CGROUP)), path))
            return true;
    }
    return false;
}

/* The labels of the subjects whose limit may bind it. False if none can. */
static bool scope_of(struct reader *reader, const struct place *place, const struct limit *limit, struct tm_slice *out)
{
    bool is_code = place->subject == SUBJECT_PROCESS || place->subject == SUBJECT_PROGRAM;
    *out = reader_filter(reader, place->labels, LABELS_ONLY, LABEL_HOST);
    if (limit->subject == SUBJECT_HOST || (limit->subject == SUBJECT_CGROUP && place->members->count))
        return out->len > 0;
    if (limit->subject == SUBJECT_CGROUP && is_code) {
        *out = reader_filter(reader, place->labels, LABELS_ONLY, LABEL_HOST "," A_CONTAINER);
        return labels_get(*out, TM_SLICE(LABEL_WORKLOAD)).len > 0;
    }
    *out = place->labels;
    return limit->subject == place->subject || (limit->subject == SUBJECT_PROCESS && is_code);
}

static struct place find_place(struct fleet *fleet, enum subject subject, struct tm_slice labels, enum quantity growing)
{
    struct place place = {subject, labels, &fleet->reader.empty, &fleet->reader.empty, .growing = growing};
    const struct matcher has_path = {.name = TM_SLICE(LABEL_CGROUP), .op = MATCH_NOT_EQUAL};
    struct question members = {SUBJECT_PROCESS, QUANTITY_INFO, .labels = labels, .match = {&has_path, 1}};
    if (subject == SUBJECT_CGROUP) {
        members.subject = SUBJECT_CGROUP;
        members.quantity = QUANTITY_UNRECLAIMABLE;
        members.or_stand_in = true;
    }
    if (subject == SUBJECT_CGROUP || subject == SUBJECT_PROCESS || subject == SUBJECT_PROGRAM)
        place.members = fleet_ask(fleet, members);
    /* A client library knows its pod, but its address is not the host's. */
    if (subject != SUBJECT_CGROUP && !place.members->count && labels_get(labels, TM_SLICE(LABEL_WORKLOAD)).len)
        place.pods = fleet_ask(fleet, (struct question){SUBJECT_PROCESS, growing, .or_stand_in = true, .labels = labels,
                                                        .combine = COMBINE_COUNT, .by = A_CONTAINER});
    return place;
}

/* A managed heap grows into memory that the runtime has taken already before it needs more. */
static double spare_heap(struct fleet *fleet, struct tm_slice labels)
{
    double committed = fleet_value(fleet, SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, labels);
    if (isnan(committed))
        return 0;
    double resident = fleet_value(fleet, SUBJECT_PROCESS, QUANTITY_RESIDENT, labels);
    double touched = isnan(resident) ? 0 : fmin(committed, resident);
    return fmax(touched - fleet_value(fleet, SUBJECT_PROCESS, QUANTITY_HEAP, labels), 0);
}

/* Lowers *least to what one limit leaves, among the subjects in the scope. */
static void consider(struct fleet *fleet, const struct place *place, const struct limit *limit, struct tm_slice scope,
                     struct room *least)
{
    size_t count;
    const struct room *rooms = rooms_under(fleet, limit, scope, &count);
    /* The growth of a sum is spread over its processes, so no limit of one of them says when it ends. */
    if (limit->subject == SUBJECT_PROCESS && count > 1 && !quantity_rows[place->growing].is_of_one_member)
        return;
    for (size_t i = 0; i < count; i++) {
        struct room room = rooms[i];
        room.left += limit->resource == RESOURCE_MEMORY ? place->spare : 0;
        bool binds = limit->subject != SUBJECT_CGROUP || !place->members->count || lies_in(place, &room);
        if (binds && room.left < least->left)
            *least = room;
    }
}

struct room room_for(struct fleet *fleet, enum subject subject, struct tm_slice labels, enum quantity growing)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct place place = find_place(fleet, subject, labels, growing);
    place.spare = growing == QUANTITY_HEAP ? spare_heap(fleet, labels) : 0;
    struct room least = {.size = NAN, .used = NAN, .left = INFINITY};
    for (const struct limit *limit = limits; limit < limits + LIMITS; limit++) {
        struct tm_slice scope;
        if (!(quantity_rows[growing].takes & limit->resource))
            continue;
        if (limit->subject == SUBJECT_CGROUP && place.pods->count) {
            for (size_t i = 0; i < place.pods->count; i++)
                consider(fleet, &place, limit, place.pods->series[i].labels, &least);
        } else if (scope_of(reader, &place, limit, &scope)) {
            consider(fleet, &place, limit, scope, &least);
        }
    }
    least.labels = reader_copy(reader, least.labels);
    reader_release(reader, keep);
    return least;
}

struct tm_points room_samples(struct fleet *fleet, const struct room *room, int64_t span_ms)
{
    struct question question = usage_question(&fleet->reader, room->limit, room->labels);
    question.over = OVER_SAMPLES;
    question.window_ms = span_ms;
    struct tm_points points = readings_points(fleet_ask(fleet, question), question.labels);
    if (room->limit->used)
        return points;
    struct tm_points cache = fleet_samples(fleet, SUBJECT_HOST, QUANTITY_ZFS_CACHE, room->labels, span_ms);
    double *used = reader_alloc(&fleet->reader, points.count, sizeof *used);
    for (size_t i = 0; used && i < points.count; i++)
        used[i] = room->size - points.values[i] - fmax(points_at(cache, points.times_ms[i]), 0);
    return (struct tm_points){points.times_ms, used, used ? points.count : 0};
}

const char *room_expression(struct fleet *fleet, const struct room *room, struct tm_slice labels)
{
    const char *expression = fleet_expression(fleet, usage_question(&fleet->reader, room->limit, labels));
    if (room->limit->used)
        return expression;
    struct question cache = {SUBJECT_HOST, QUANTITY_ZFS_CACHE, .labels = labels};
    if (fleet_ask(fleet, cache)->count)
        expression = reader_text(&fleet->reader, "(%s + %s)", expression, fleet_expression(fleet, cache));
    return reader_text(&fleet->reader, "%.0f - %s", room->size, expression);
}
