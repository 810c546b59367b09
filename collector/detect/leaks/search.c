/* The three detectors of growth. For each of its measures, and each sort of owner, one pass
 *   1. brings the summaries up to date (tracker.h),
 *   2. picks the few subjects that could be leaking, from those alone (growth.h),
 *   3. finds out their room and restarts, and judges them (examine.h),
 *   4. drops growth that has another cause (causes.h), and
 *   5. makes one finding of what is left for each set of labels (report.h). */
#include <stdlib.h>

#include "collector/detect/leaks/causes.h"
#include "collector/detect/leaks/examine.h"
#include "collector/detect/leaks/report.h"

/* Past this many suspects in a pass, one that stays at info is examined only every sixth of --detect-after. */
enum { ALWAYS_EXAMINED = 50, EXAMINATIONS_IN_UNIT = 6 };

/* Copies of one program differ in these. */
#define LABELS_OF_A_COPY LABEL_HOST "," LABEL_VERSION "," LABELS_OF_ONE_RUN

struct leak_memory {
    struct tracker trackers[MEASURES_MAX][OWNERS];
};

struct leak_search {
    struct pass *pass;
    struct leak *leaks;
    size_t count, capacity;
    size_t examined;
    struct tracker_allowance allowance;
    struct neighbours neighbours; /* for the measure at hand */
};

/* The mean level at which the copies of each program have settled. */
struct usual_levels {
    struct tm_map programs;
    struct level_sum {
        double sum, count;
    } * sums;
};

static size_t find_program(struct pass *pass, struct usual_levels *levels, const struct tracked *subject, bool add)
{
    struct tm_buffer *packed = &pass->reader->scratch;
    labels_filter(subject->key, LABELS_WITHOUT, LABELS_OF_A_COPY, packed);
    struct tm_slice program = tm_buffer_slice(packed);
    size_t at = add ? tm_map_add(&levels->programs, program) : tm_map_find(&levels->programs, program);
    tm_buffer_clear(packed);
    return at;
}

/* For the leaks from `first` on, which are all of the tracker. The caller frees both members. */
static struct usual_levels find_usual_levels(struct leak_search *search, size_t first, const struct tracker *tracker)
{
    struct usual_levels levels = {0};
    for (size_t i = first; i < search->count; i++)
        if (search->leaks[i].owner <= OWNER_WORKLOAD)
            find_program(search->pass, &levels, search->leaks[i].subject, true);
    levels.sums = calloc(levels.programs.count + 1, sizeof *levels.sums);
    for (size_t i = 0; levels.sums && levels.programs.count && i < tracker->labels.count; i++) {
        const struct tracked *copy = tracker->items[i];
        size_t at = copy && copy->built_ms ? find_program(search->pass, &levels, copy, false) : TM_MAP_NONE;
        double level = at == TM_MAP_NONE ? 0 : growth_settled_level(&copy->summary);
        if (level > 0)
            levels.sums[at] = (struct level_sum){levels.sums[at].sum + level, levels.sums[at].count + 1};
    }
    return levels;
}

/* What the config and the open finding say. False if the subject is not to be judged. */
static bool start_context(struct pass *pass, const struct measure *measure, const struct tracked *subject,
                          struct growth_context *out)
{
    struct tuning tuning = pass_tuning(pass, subject->key, (struct tuning){.min_growth_bytes = measure->least});
    const struct finding *open = pass_find_open(pass, subject->key);
    *out = (struct growth_context){.least = measure_is_bytes(measure) ? tuning.min_growth_bytes : measure->least,
                                   .warmup_ms = tuning.warmup_ms,
                                   .told = open ? (enum growth_severity)(GROWTH_INFO + open->severity) : GROWTH_NONE,
                                   .told_onset_ms = open ? open->since_ms : 0};
    if (open && !subject->built_ms)
        pass_keep(pass, open);
    return subject->built_ms && !tuning.off &&
           !tm_slice_is(labels_get(subject->key, TM_SLICE(LABEL_PROGRAM)), PROGRAM_OTHER);
}

/* Whether what was last found out still gives a verdict that is no news. It is then the leak's. */
static bool is_as_it_was(struct leak_search *search, struct leak *leak, struct growth_context context)
{
    const struct tracked *subject = leak->subject;
    if (search->examined < ALWAYS_EXAMINED || context.told > GROWTH_INFO ||
        search->pass->now_ms - subject->examined_ms >= search->pass->after_ms / EXAMINATIONS_IN_UNIT)
        return false;
    context.room = subject->examined_ceiling - subject->value;
    context.restarts = subject->examined_restarts;
    struct growth growth = growth_judge(&subject->summary, &context);
    if (growth.severity > GROWTH_INFO)
        return false;
    leak->growth = context.told ? growth : (struct growth){0};
    return true;
}

static bool is_confirmed(struct leak_search *search, struct leak *leak, double usual)
{
    struct pass *pass = search->pass;
    struct growth_context context;
    start_context(pass, leak->measure, leak->subject, &context);
    context.usual = usual;
    if (is_as_it_was(search, leak, context))
        return leak->growth.severity != GROWTH_NONE;
    if (leak_lies_deeper(pass, leak, &search->neighbours))
        return false;
    search->examined++;
    leak_examine(pass, leak, &context);
    leak->subject->examined_ms = pass->now_ms;
    leak->subject->examined_ceiling = leak->subject->value + context.room;
    leak->subject->examined_restarts = context.restarts;
    return leak->growth.severity != GROWTH_NONE && !leak_has_other_cause(pass, leak);
}

static void search_owners(struct leak_search *search, const struct measure *measure, struct tracker *trackers,
                          enum owner owner)
{
    struct pass *pass = search->pass;
    struct tracker *tracker = &trackers[owner];
    size_t first = search->count, kept = first;

    for (size_t i = 0; i < tracker->labels.count && pass->reader->status == TM_OK; i++) {
        struct tracked *subject = tracker->items[i];
        struct growth_context context;
        if (!subject || !start_context(pass, measure, subject, &context))
            continue;
        struct growth worst = growth_at_worst(&subject->summary, context);
        if (worst.severity != GROWTH_NONE &&
            reader_check_memory(pass->reader, TM_RESERVE(search->leaks, search->capacity, search->count + 1)))
            search->leaks[search->count++] = (struct leak){measure, owner, subject, trackers, .growth = worst};
    }

    struct usual_levels levels = find_usual_levels(search, first, tracker);
    for (size_t i = first; i < search->count && reader_check_memory(pass->reader, levels.sums != NULL); i++) {
        size_t at = find_program(pass, &levels, search->leaks[i].subject, false);
        double usual = at == TM_MAP_NONE || !levels.sums ? 0 : levels.sums[at].sum / fmax(levels.sums[at].count, 1);
        if (is_confirmed(search, &search->leaks[i], usual))
            search->leaks[kept++] = search->leaks[i];
    }
    search->count = kept;
    tm_map_free(&levels.programs);
    free(levels.sums);
}

/* Every summary is brought up to date first, since one owner is judged by looking at the others. */
static void search_measure(struct leak_search *search, const struct measure *measure, struct tracker *trackers)
{
    double least_value = measure_is_bytes(measure) ? 0 : measure->least;
    for (enum owner owner = 0; owner < OWNERS; owner++)
        if (measure->owners & OWNER_BIT(owner))
            tracker_update(&trackers[owner], search->pass, measure_question(measure, owner), least_value,
                           &search->allowance);
    search->neighbours = (struct neighbours){.trackers = trackers};
    for (enum owner owner = 0; owner < OWNERS; owner++)
        search_owners(search, measure, trackers, owner);
    neighbours_free(&search->neighbours);
}

/* A process speaks before its program, and a heap before the memory around it, unless that runs out clearly sooner. */
static double time_left(const struct leak *leak)
{
    double left =
        isfinite(leak->growth.seconds_to_limit) ? leak->growth.seconds_to_limit : 1e18 / leak->growth.per_second;
    bool is_narrow = leak->owner == OWNER_PROCESS || leak->owner == OWNER_CGROUP;
    return left * (is_narrow ? 0.75 : 1) * (leak->measure->quantity == QUANTITY_HEAP ? 0.5 : 1);
}

static int order_by_key_and_urgency(const void *a, const void *b)
{
    const struct leak *x = a, *y = b;
    int order = tm_slice_compare(x->subject->key, y->subject->key);
    if (order == 0)
        order = (int)y->growth.severity - (int)x->growth.severity;
    if (order == 0)
        order = (int)y->growth.runs - (int)x->growth.runs;
    if (order == 0)
        order = (time_left(x) > time_left(y)) - (time_left(x) < time_left(y));
    return order ? order : tm_slice_compare(x->subject->labels, y->subject->labels);
}

static void detect(struct pass *pass)
{
    if (!*pass->memory)
        *pass->memory = calloc(1, sizeof(struct leak_memory));
    struct leak_memory *memory = *pass->memory;
    struct leak_search search = {.pass = pass, .allowance = tracker_allowance_for(pass)};
    if (!memory) {
        reader_check_memory(pass->reader, false);
        return;
    }
    for (size_t i = 0; measures[i].name; i++)
        if (measures[i].kind == pass->kind)
            search_measure(&search, &measures[i], memory->trackers[i]);

    if (search.count)
        qsort(search.leaks, search.count, sizeof *search.leaks, order_by_key_and_urgency);
    for (size_t first = 0, end = 0; first < search.count && pass->reader->status == TM_OK; first = end) {
        const struct leak *worst = &search.leaks[first];
        while (end < search.count && tm_slice_equal(search.leaks[end].subject->key, worst->subject->key))
            end++;
        if (worst->is_fresh)
            leak_report(pass, worst, end - first);
        else
            pass_keep(pass, pass_find_open(pass, worst->subject->key));
    }
    free(search.leaks);
}

static void forget(void *kept)
{
    struct leak_memory *memory = kept;
    for (size_t i = 0; i < MEASURES_MAX; i++)
        for (enum owner owner = 0; owner < OWNERS; owner++)
            tracker_free(&memory->trackers[i][owner]);
    free(memory);
}

#define CAUSE_LABELS LABEL_USER "," LABEL_PROGRAM "," LABEL_CGROUP "," LABEL_MOUNT "," LABELS_OF_A_PLACE

/* clang-format off */
#define EVIDENCE_OF_ANY_GROWTH                                                                  \
    {"pids", "The processes, up to 200. The one that grows most is first."},                   \
    {"pods", "Their pods, up to 20."},                                                          \
    {"runtime", "What they run on."},                                             \
    {"onset_time", "When it began."},                                                           \
    {"limit", "The nearest limit."},                                                            \
    {"seconds_to_limit", "The time left."},                                                     \
    {"reason", "The shape of the growth."},                                                     \
    {"runs", "The earlier runs that grew alike, up to 12: their times, peak, and whether they were killed."}

#define EVIDENCE_OF_A_COUNT                              \
    EVIDENCE_OF_ANY_GROWTH,                              \
    {"per_second", "How fast their number grows."},      \
    {"low_per_second", "The low end of that estimate."}, \
    {"high_per_second", "Its high end."},                \
    {"onset_count", "Their number when it began."},      \
    {"count", "Their number now."},                      \
    {"limit_count", "The limit's size."},                \
    {"headroom", "What that leaves."}
/* clang-format on */

static const struct evidence_field memory_evidence[] = {
    {"measure", "What grows: anonymous, heap, shared or kernel."},
    EVIDENCE_OF_ANY_GROWTH,
    {"bytes_per_second", "How fast it grows."},
    {"low_bytes_per_second", "The low end of that estimate."},
    {"high_bytes_per_second", "Its high end."},
    {"onset_bytes", "The size when it began."},
    {"current_bytes", "The size now."},
    {"limit_bytes", "The limit's size."},
    {"headroom_bytes", "What that leaves."},
    {"mapping", "The mapping that grows."},
    {"mount", "The tmpfs that grows."},
    {"cache", "The slab cache that grows."},
    {"kills", "How often the OOM killer has ended a run."},
    {0},
};

static const struct evidence_field descriptor_evidence[] = {
    {"measure", "Always descriptors."}, EVIDENCE_OF_A_COUNT, {"type", "The type of descriptor that grows."}, {0}};

static const struct evidence_field thread_evidence[] = {
    {"measure", "What grows: threads, goroutines or zombies."}, EVIDENCE_OF_A_COUNT, {0}};

const struct detector leak_detector = {
    .name = "leak",
    .title = "Memory leak",
    .opens_when = "the floor of anonymous, heap, shared or kernel memory keeps rising",
    .family = FINDING_LEAK,
    .cause_labels = CAUSE_LABELS,
    .evidence = memory_evidence,
    .detect = detect,
    .forget = forget,
};

const struct detector descriptor_leak_detector = {
    .name = "descriptor_leak",
    .title = "Descriptor leak",
    .opens_when = "the number of open descriptors keeps rising",
    .family = FINDING_DESCRIPTOR_LEAK,
    .cause_labels = CAUSE_LABELS,
    .evidence = descriptor_evidence,
    .detect = detect,
    .forget = forget,
};

const struct detector thread_leak_detector = {
    .name = "thread_leak",
    .title = "Thread leak",
    .opens_when = "the number of threads, goroutines or zombies keeps rising",
    .family = FINDING_THREAD_LEAK,
    .cause_labels = CAUSE_LABELS,
    .evidence = thread_evidence,
    .detect = detect,
    .forget = forget,
};
