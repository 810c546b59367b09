/* A process, a cgroup or a host that has little left under one of its limits. */
#include <math.h>

#include "collector/detect/suspects.h"
#include "collector/fleet/room.h"

/* What is growing counts as near this much sooner, and what is open stays so this much longer. */
#define MARGIN_SHARE 0.05

#define CGROUP_ADVICE                                                                                                  \
    "At the limit the kernel kills a process in this cgroup. Raise the limit (MemoryMax, or the container's), or see " \
    "on the host's page which of its programs has grown."

static const struct watch {
    double near_share;
    const char *advice;
    bool only_if_growing;
} watches[LIMITS] = {
    [LIMIT_ADDRESS_SPACE] =
        {.near_share = 0.88,
         .advice = "Its next allocations may fail, which many programs answer by crashing or looping. Raise the limit "
                   "(ulimit -v, LimitAS, or the job's request), or find out why it needs more."},
    [LIMIT_HEAP] = {.near_share = 0.9,
                    .advice =
                        "This much is still in use after collection, so the runtime will collect ever more often and "
                        "then fail. Raise the limit (-Xmx, --max-old-space-size), or find out what it keeps."},
    [LIMIT_DESCRIPTORS] = {.near_share = 0.9,
                           .advice = "At the limit it can open no file and accept no connection. Raise the limit "
                                     "(LimitNOFILE, ulimit -n), or list what it holds with ls -l /proc/PID/fd."},
    [LIMIT_USER_THREADS] = {.near_share = 0.9,
                            .advice = "At the limit this user can start no thread and no process. Raise the limit "
                                      "(LimitNPROC, ulimit -u), or see who has them with ps -L -u USER."},
    [LIMIT_CGROUP] = {.near_share = 0.9, .advice = CGROUP_ADVICE},
    [LIMIT_CGROUP_INHERITED] = {.near_share = 0.9, .advice = CGROUP_ADVICE},
    [LIMIT_CGROUP_HIGH] = {.near_share = 0.95,
                           .advice =
                               "Above this mark the kernel holds up every allocation in the cgroup, and kills nothing. "
                               "Raise MemoryHigh, or see on the host's page which of its programs has grown."},
    [LIMIT_CGROUP_THREADS] = {.near_share = 0.9,
                              .advice =
                                  "At the limit nothing in this cgroup can start a thread or a process. Raise the "
                                  "limit (TasksMax, or the container's pids limit), or find out what starts them."},
    /* A full tmpfs that stands still was most likely sized for what it holds. */
    [LIMIT_TMPFS] =
        {.near_share = 0.95,
         .advice = "When it is full, writes to it fail. Delete what is no longer needed there, or mount it larger.",
         .only_if_growing = true},
    [LIMIT_HOST] = {.near_share = 0.95,
                    .advice = "The host will soon swap or kill a process. Its page ranks the programs that grew: "
                              "restart or move the first."},
    [LIMIT_HOST_THREADS] = {.near_share = 0.9,
                            .advice =
                                "At the limit nothing on the host can start a thread or a process. See who has them "
                                "with ps -eo nlwp,pid,comm, or raise kernel.pid_max and kernel.threads-max."},
};

struct pressed {
    struct suspect suspect;
    struct room room;
    double growth; /* a second; 0 unless it is growing */
    int64_t since_ms;
};

static const struct watch *watch_of(const struct room *room)
{
    return &watches[room->limit - limits];
}

/* The floor must rise from each third of the window to the next, which neither a step nor a sawtooth does. */
static double growth_rate(struct tm_points window, double size)
{
    double floors[3];
    size_t third = window.count / 3;
    if (third == 0)
        return 0;
    for (size_t i = 0; i < 3; i++) {
        size_t first = window.count - (3 - i) * third;
        floors[i] = points_min((struct tm_points){window.times_ms + first, window.values + first, third});
    }
    double rise = fmin(floors[1] - floors[0], floors[2] - floors[1]);
    int64_t third_ms = window.times_ms[window.count - 1] - window.times_ms[window.count - 1 - third];
    return rise >= 0.001 * size ? (floors[2] - floors[0]) * 500 / (double)third_ms : 0;
}

/* A process that keeps allocating and freeing at one size has shown that it fits. */
static bool works_within_limit(struct pass *pass, const struct room *room, struct tm_points window)
{
    int64_t span_ms = pass->now_ms - window.times_ms[0] + 1;
    return room->limit == &limits[LIMIT_ADDRESS_SPACE] &&
           points_rate(fleet_samples(pass->fleet, SUBJECT_PROCESS, QUANTITY_PAGE_FAULTS, room->labels, span_ms)) > 1;
}

/* The labels of whoever uses a limit up. That on threads is set for each process, but is used up by its user. */
static struct tm_slice holder_of(struct reader *reader, const struct limit *limit, struct tm_slice labels)
{
    if (limit != &limits[LIMIT_USER_THREADS])
        return labels;
    return reader_filter(reader, labels, LABELS_WITHOUT, LABEL_PROGRAM "," LABEL_VERSION "," LABELS_OF_A_PLACE);
}

/* The findings that say more, by the labels that this detector would give to the limit that they are heading for. */
static struct buckets list_told(struct pass *pass)
{
    struct buckets told = {0};
    for (size_t i = 0; i < pass->seen_count; i++) {
        const struct finding *seen = &pass->seen[i];
        if (!seen->limit || seen->severity < SEVERITY_WARNING)
            continue;
        struct tm_slice key = pass_finding_labels(pass, holder_of(pass->reader, seen->limit, seen->limit_labels));
        reader_check_memory(pass->reader, buckets_add(&told, key, i));
    }
    return told;
}

static bool is_explained(struct pass *pass, const struct buckets *told, const struct room *room, struct tm_slice key)
{
    struct bucket findings = buckets_get(told, key);
    for (size_t i = 0; i < findings.count; i++)
        if (pass->seen[findings.positions[i]].limit->resource == room->limit->resource)
            return true;
    return pass_find_seen(pass, FINDING_SPINNING_AT_LIMIT, key) != NULL;
}

/* A sandbox forbids forking by a limit far below what its user runs. */
static bool is_meant_to_bind(const struct room *room)
{
    return room->limit == &limits[LIMIT_USER_THREADS] && room->used > 2 * room->size;
}

/* The samples decide, and are read before the limit is read again, since a backfill may land between two queries. */
static bool is_pressed(struct pass *pass, const struct buckets *told, struct pressed *pressed)
{
    const struct watch *watch = watch_of(&pressed->room);
    struct room *room = &pressed->room;
    pressed->suspect.labels = holder_of(pass->reader, room->limit, room->labels);
    struct tm_slice key = pass_finding_labels(pass, pressed->suspect.labels);
    if (is_meant_to_bind(room) || is_explained(pass, told, room, key))
        return false;
    struct tm_points all = room_samples(pass->fleet, room, pass->after_ms + PASS_SPARSE_MS);
    struct tm_points window = points_recent(all, pass->after_ms / 3, 3);
    double near = (watch->near_share - MARGIN_SHARE) * room->size;
    size_t count;
    const struct room *again = rooms_under(pass->fleet, room->limit, room->labels, &count);
    if (!(points_last(window) >= near) || count == 0 || again->used < (watch->near_share - MARGIN_SHARE) * again->size)
        return false;
    size_t first = all.count - 1;
    while (first > 0 && all.values[first - 1] >= near)
        first--;
    pressed->since_ms = all.times_ms[first];
    pressed->growth = growth_rate(window, room->size);
    if (pressed->growth > 0 || watch->only_if_growing)
        return pressed->growth > 0;
    if (!pass_find_open(pass, key))
        near = watch->near_share * room->size;
    return points_min(window) >= near && !works_within_limit(pass, room, window);
}

static void report(struct pass *pass, const void *worst, size_t processes, const char *pids)
{
    const struct pressed *pressed = worst;
    const struct room *room = &pressed->room;
    struct reader *reader = pass->reader;
    struct tm_slice labels = pressed->suspect.key;
    bool is_bytes = quantity_rows[room->limit->size].unit == UNIT_BYTES;
    struct tm_text (*human)(double) = is_bytes ? tm_human_bytes : tm_human_count;
    double growth = pressed->growth > 0 ? pressed->growth : NAN;
    double seconds = growth > 0 && room->left > 0 ? fmax(room->left / growth, 1) : NAN;

    evidence_text(pass, "limit", room->limit->name);
    evidence_whole(pass, is_bytes ? "limit_bytes" : "limit_count", room->size);
    evidence_whole(pass, is_bytes ? "used_bytes" : "used_count", room->used);
    evidence_number(pass, "limit_share", pressed->suspect.score);
    evidence_number(pass, is_bytes ? "bytes_per_second" : "count_per_second", growth);
    evidence_whole(pass, "seconds_to_limit", seconds);

    const char *rate = is_bytes ? reader_text(reader, "%s", tm_human_byte_rate(growth).text) : "this rate";
    const char *outlook =
        isnan(seconds) ? ""
                       : reader_text(reader, "At %s it gets there in about %s.", rate, pass_deadline(seconds).text);
    const char *summary = reader_text(reader, "%s uses %s, %.0f%% of its %s of %s%s.", naming_subject(reader, labels),
                                      human(room->used).text, 100 * pressed->suspect.score, room->limit->title,
                                      human(room->size).text, processes ? reader_text(reader, " (pid %s)", pids) : "");
    pass_report(pass,
                (struct finding){.labels = labels,
                                 .severity = SEVERITY_WARNING,
                                 .since_ms = pressed->since_ms,
                                 .processes = (int64_t)processes,
                                 .seconds_to_limit = seconds,
                                 .summary = summary,
                                 .outlook = outlook,
                                 .advice = watch_of(room)->advice},
                (struct chart){.query = room_expression(pass->fleet, room, labels),
                               .name = room->limit->used ? quantity_rows[room->limit->used].title : "In use",
                               .unit = is_bytes ? "bytes" : "count",
                               .limit = room->size});
}

static void detect(struct pass *pass)
{
    struct reader *reader = pass->reader;
    struct suspects suspects = {.item_size = sizeof(struct pressed)};
    struct buckets told = list_told(pass);
    for (const struct limit *limit = limits; limit < limits + LIMITS; limit++) {
        size_t count;
        const struct readings *before = reader->newest;
        const struct room *rooms = rooms_under(pass->fleet, limit, TM_SLICE(""), &count);
        for (const struct room *room = rooms; room < rooms + count; room++) {
            const struct readings *keep = reader->newest;
            struct pressed pressed = {.suspect.score = room->used / room->size, .room = *room};
            if (pressed.suspect.score >= watch_of(room)->near_share - MARGIN_SHARE &&
                is_pressed(pass, &told, &pressed)) {
                pressed.room.labels = reader_copy(reader, room->labels);
                suspects_add(pass, &suspects, &pressed.suspect);
            }
            reader_release(reader, keep);
        }
        reader_release(reader, before);
    }
    buckets_free(&told);
    suspects_report(pass, &suspects, report);
}

static const struct evidence_field evidence[] = {
    {"pids", "The processes, up to 200."},
    {"pods", "Their pods, up to 20."},
    {"limit", "Which limit: `address_space`, `heap`, `descriptors`, `user_threads`, `cgroup`, `cgroup_high`, `pids`, "
              "`tmpfs`, `host` or `host_threads`."},
    {"limit_bytes", "The limit, if it is on memory."},
    {"used_bytes", "What counts against it."},
    {"bytes_per_second", "How fast that grows, if it does."},
    {"limit_count", "The limit, if it is on a number of things."},
    {"used_count", "How many count against it."},
    {"count_per_second", "How fast that grows, if it does."},
    {"limit_share", "Use against the limit."},
    {"seconds_to_limit", "The time left at that rate."},
    {0},
};

const struct detector near_limit_detector = {
    .name = "near_limit",
    .title = "Near a limit",
    .opens_when = "a process, cgroup or host has little room left under a limit",
    .family = FINDING_NEAR_LIMIT,
    .cause_labels = LABEL_CGROUP "," LABEL_MOUNT "," LABEL_USER "," LABEL_PROGRAM "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
