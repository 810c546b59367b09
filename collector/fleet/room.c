#include "collector/fleet/room.h"

#include <math.h>

const struct limit limits[LIMITS] = {
    [LIMIT_ADDRESS_SPACE] = {"address_space", "address-space limit", "its address space", RESOURCE_ADDRESS_SPACE,
                             SUBJECT_PROCESS, QUANTITY_ADDRESS_LIMIT, QUANTITY_VIRTUAL},
    [LIMIT_HEAP] = {"heap", "heap limit", "its heap", RESOURCE_HEAP, SUBJECT_PROCESS, QUANTITY_HEAP_LIMIT,
                    QUANTITY_HEAP},
    [LIMIT_DESCRIPTORS] = {"descriptors", "limit on descriptors", "its limit on descriptors", RESOURCE_DESCRIPTORS,
                           SUBJECT_PROCESS, QUANTITY_DESCRIPTOR_LIMIT, QUANTITY_DESCRIPTORS},
    [LIMIT_USER_THREADS] = {"user_threads", "user's limit on threads", "its user's limit on threads", RESOURCE_TASKS,
                            SUBJECT_PROCESS, QUANTITY_THREAD_LIMIT, QUANTITY_THREADS},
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

static struct question usage_question(const struct limit *limit, struct tm_slice labels)
{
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

/* The limit is the process's own, but all of its user's threads count against it. */
static void measure_users(struct fleet *fleet, struct tm_slice labels, struct room *rooms, size_t count)
{
    struct reader *reader = &fleet->reader;
    const char *names = LABEL_HOST "," LABEL_USER;
    struct readings *users =
        fleet_ask(fleet, (struct question){SUBJECT_USER, QUANTITY_THREADS,
                                           .labels = reader_filter(reader, labels, LABELS_ONLY, names),
                                           .combine = COMBINE_MAX, .by = names});
    for (struct room *room = rooms; room < rooms + count; room++)
        room->used = readings_value(users, reader_filter(reader, room->labels, LABELS_ONLY, names));
}

static void measure(struct fleet *fleet, const struct limit *limit, struct tm_slice labels, struct room *rooms,
                    size_t count)
{
    if (limit == &limits[LIMIT_USER_THREADS]) {
        measure_users(fleet, labels, rooms, count);
    } else {
        struct readings *used = fleet_ask(fleet, usage_question(limit, labels));
        for (struct room *room = rooms; room < rooms + count; room++)
            room->used = readings_value(used, room->labels);
    }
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
    if (found)
        measure(fleet, limit, labels, rooms, found);
    *count = 0;
    for (size_t i = 0; i < found; i++) {
        rooms[i].left = rooms[i].used >= rooms[i].size ? 0 : rooms[i].size - rooms[i].used;
        if (!isnan(rooms[i].used))
            rooms[(*count)++] = rooms[i];
    }
    return rooms;
}

/* Where a subject lies. */
struct place {
    enum subject subject;
    struct tm_slice labels;
    const struct readings *members; /* series whose labels name its cgroups, if any does */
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
        /* A client library knows its pod, but its address is not the host's. */
        *out = reader_filter(reader, place->labels, LABELS_ONLY,
                             LABEL_NAMESPACE "," LABEL_WORKLOAD "," LABEL_POD "," LABEL_CONTAINER);
        return labels_get(*out, TM_SLICE(LABEL_WORKLOAD)).len > 0;
    }
    *out = place->labels;
    return limit->subject == place->subject || (limit->subject == SUBJECT_PROCESS && is_code);
}

static struct place find_place(struct fleet *fleet, enum subject subject, struct tm_slice labels)
{
    struct place place = {subject, labels, &fleet->reader.empty};
    const struct matcher has_path = {.name = TM_SLICE(LABEL_CGROUP), .op = MATCH_NOT_EQUAL};
    struct question members = {SUBJECT_PROCESS, QUANTITY_INFO, .labels = labels, .match = {&has_path, 1}};
    if (subject == SUBJECT_CGROUP) {
        members.subject = SUBJECT_CGROUP;
        members.quantity = QUANTITY_UNRECLAIMABLE;
        members.or_stand_in = true;
    }
    if (subject == SUBJECT_CGROUP || subject == SUBJECT_PROCESS || subject == SUBJECT_PROGRAM)
        place.members = fleet_ask(fleet, members);
    return place;
}

/* A managed heap grows into memory that the runtime has taken already before it needs more. */
static double spare_heap(struct fleet *fleet, struct tm_slice labels)
{
    double committed = fleet_value(fleet, SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, labels);
    if (isnan(committed))
        return 0;
    double touched = fmin(committed, fleet_value(fleet, SUBJECT_PROCESS, QUANTITY_RESIDENT, labels));
    return fmax(touched - fleet_value(fleet, SUBJECT_PROCESS, QUANTITY_HEAP, labels), 0);
}

struct room room_for(struct fleet *fleet, enum subject subject, struct tm_slice labels, enum quantity growing)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct place place = find_place(fleet, subject, labels);
    double spare = growing == QUANTITY_HEAP ? spare_heap(fleet, labels) : 0;
    struct room least = {.size = NAN, .used = NAN, .left = INFINITY};
    for (const struct limit *limit = limits; limit < limits + LIMITS; limit++) {
        struct tm_slice scope;
        if (!(quantity_rows[growing].takes & limit->resource) || !scope_of(reader, &place, limit, &scope))
            continue;
        size_t count;
        const struct room *rooms = rooms_under(fleet, limit, scope, &count);
        /* The growth of a sum is spread over its processes, so no limit of one of them says when it ends. */
        if (limit->subject == SUBJECT_PROCESS && count > 1 && !quantity_rows[growing].is_of_one_member)
            continue;
        for (size_t i = 0; i < count; i++) {
            struct room room = rooms[i];
            room.left += limit->resource == RESOURCE_MEMORY ? spare : 0;
            bool binds = limit->subject != SUBJECT_CGROUP || !place.members->count || lies_in(&place, &room);
            if (binds && room.left < least.left)
                least = room;
        }
    }
    least.labels = reader_copy(reader, least.labels);
    reader_release(reader, keep);
    return least;
}

struct tm_points room_samples(struct fleet *fleet, const struct room *room, int64_t span_ms)
{
    struct question question = usage_question(room->limit, room->labels);
    question.over = OVER_SAMPLES;
    question.window_ms = span_ms;
    struct tm_points points = readings_points(fleet_ask(fleet, question), room->labels);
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
    const char *expression = fleet_expression(fleet, usage_question(room->limit, labels));
    if (room->limit->used)
        return expression;
    struct question cache = {SUBJECT_HOST, QUANTITY_ZFS_CACHE, .labels = labels};
    if (fleet_ask(fleet, cache)->count)
        expression = reader_text(&fleet->reader, "(%s + %s)", expression, fleet_expression(fleet, cache));
    return reader_text(&fleet->reader, "%.0f - %s", room->size, expression);
}
