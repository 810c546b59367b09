#include "collector/detect/leaks/examine.h"

#include "collector/detect/leaks/deaths.h"

static enum growth_restarts find_restarts(struct pass *pass, const struct leak *leak)
{
    static const enum quantity signs[] = {QUANTITY_STARTS, QUANTITY_START_TIME, QUANTITY_OLDEST_START_TIME};
    if (labels_get(leak->subject->labels, TM_SLICE(LABEL_PID)).len)
        return GROWTH_RESTARTS_NONE;
    if (leak->growth.shape != GROWTH_EVERY_RUN)
        return GROWTH_RESTARTS_UNKNOWN;
    for (size_t i = 0; i < TM_COUNT(signs); i++) {
        struct question question = {owner_subject(leak->owner), signs[i], .labels = leak->subject->labels,
                                    .over = OVER_CHANGES, .window_ms = pass->now_ms - leak->growth.since_ms};
        const struct readings *changes = fleet_ask(pass->fleet, question);
        if (changes->count)
            return changes->count > 1 || readings_first_value(changes) > 0 ? GROWTH_RESTARTS_SOME
                                                                           : GROWTH_RESTARTS_NONE;
    }
    return GROWTH_RESTARTS_UNKNOWN;
}

/* Names the part that accounts for a good share of the growth. A tmpfs brings its own limit. */
static void find_part(struct pass *pass, struct leak *leak)
{
    const struct measure_part *part = &leak->measure->part;
    bool is_of_host = subject_rows[part->subject].parent == SUBJECT_HOST;
    leak->part = "";
    if (!part->label || (!is_of_host && leak->owner > OWNER_PROGRAM))
        return;
    struct tm_slice labels = is_of_host                         ? leak_host(pass, leak)
                             : part->subject == SUBJECT_PROCESS ? leak->subject->labels
                                                                : leak->subject->key;
    struct question parts = {part->subject, part->quantity,
                             .labels = owner_subject(leak->owner) == part->subject ? leak->subject->labels : labels};
    /* A mapping's size is the mean of a program's processes, of which one may leak. */
    double least = leak_gain(leak) / (part->subject == SUBJECT_MAPPING ? 100 : 3);
    if (!(leak_largest_gain(pass, leak, parts, &labels) > least))
        return;
    leak->part = reader_label(pass->reader, labels, part->label);
    if (part->subject == SUBJECT_MOUNT) {
        struct room room = room_for(pass->fleet, SUBJECT_MOUNT, labels, leak->measure->quantity);
        leak->room = room.left < leak->room.left ? room : leak->room;
    }
}

/* Where a runtime's limit on its heap can be read but the heap cannot, all anonymous memory is taken for heap. */
static void consider_unseen_heap(struct pass *pass, struct leak *leak)
{
    struct tm_slice labels = leak->subject->labels;
    double size = fleet_value(pass->fleet, SUBJECT_PROCESS, QUANTITY_HEAP_LIMIT, labels), used = leak->subject->value;
    if (size > used && size - used < leak->room.left &&
        isnan(fleet_value(pass->fleet, SUBJECT_PROCESS, QUANTITY_HEAP, labels)))
        leak->room = (struct room){&limits[LIMIT_HEAP], labels, size, used, size - used};
}

/* A JVM leaves old garbage alone until the old generation is full, which is two thirds of the heap under the Serial and
 * Parallel collectors. V8 is lazy too while it has room, and gives up once a young space would no longer fit. */
static void allow_for_garbage(const struct leak *leak, struct growth_context *context)
{
    context->uncollected = leak->room.size * (strcmp(leak->runtime, "jvm") == 0 ? 0.7 : 0.5);
    if (strcmp(leak->runtime, "node") == 0)
        context->room -= 16 * MIB;
}

/* A new version or pod is a new series, with no past of its own. This is the highest floor that those before it kept to
 * in the two days before the growth began, or 0. One that was still rising shows nothing. */
static double level_of_predecessors(struct pass *pass, const struct leak *leak)
{
    enum { STEPS = 16, UNITS_A_STEP = 6 };
    if (leak->owner > OWNER_CGROUP || leak->growth.shape == GROWTH_NEW_HIGH)
        return 0;
    struct question question = measure_question(leak->measure, leak->owner);
    question.labels = reader_filter(pass->reader, leak->subject->key, LABELS_WITHOUT, LABEL_VERSION);
    question.over = OVER_MIN;
    question.step_ms = question.window_ms = UNITS_A_STEP * pass->after_ms;
    question.steps = STEPS;
    question.time_ms = leak->growth.onset_ms;
    question.ends_at_time = true;
    const struct readings *all = fleet_ask(pass->fleet, question);
    double level = 0;
    for (const struct history_series *series = all->series; series < all->series + all->count; series++) {
        struct tm_points floors = series->points;
        double highest = points_max(floors);
        if (floors.count > 2 && !tracker_find(&leak->trackers[leak->owner], series->labels) &&
            highest <= 1.02 * points_max(points_until(floors, floors.times_ms[floors.count / 2])))
            level = fmax(level, highest);
    }
    return level;
}

static const char *find_runtime(struct pass *pass, const struct leak *leak)
{
    if (leak->owner > OWNER_PROGRAM)
        return "";
    const struct readings *info = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_INFO, leak->subject->labels);
    return info->count ? reader_label(pass->reader, info->series[0].labels, LABEL_RUNTIME) : "";
}

void leak_examine(struct pass *pass, struct leak *leak, struct growth_context *context)
{
    const struct readings *keep = pass->reader->newest;
    enum quantity quantity = leak->measure->quantity;
    leak->is_fresh = true;
    leak->room = room_for(pass->fleet, owner_subject(leak->owner), leak->subject->labels, quantity);
    if (quantity == QUANTITY_ANONYMOUS && leak->owner <= OWNER_PROGRAM)
        consider_unseen_heap(pass, leak);
    find_part(pass, leak);
    leak->runtime = find_runtime(pass, leak);

    context->usual = fmax(context->usual, level_of_predecessors(pass, leak));
    context->restarts = find_restarts(pass, leak);
    if (leak->growth.shape == GROWTH_EVERY_RUN && context->restarts != GROWTH_RESTARTS_NONE &&
        measure_is_bytes(leak->measure))
        leak_find_kills(pass, leak);
    context->was_killed = leak->kills > 0;
    context->room = leak->room.left;
    if (leak->room.limit == &limits[LIMIT_HEAP])
        allow_for_garbage(leak, context);

    leak->growth = growth_judge(&leak->subject->summary, context);
    reader_release(pass->reader, keep);
}
