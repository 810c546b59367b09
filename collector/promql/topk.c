/* topk, bottomk and sorting. Each group has, for each step, a heap of its best k values with the worst on top. */
#include <math.h>
#include <stdlib.h>

#include "collector/promql/operations.h"
#include "collector/promql/stage.h"

/* A series that has a place in some heap. It is freed when it loses the last. */
struct contender {
    size_t places;
    size_t arrival;
    struct contender *next;  /* in the order of output */
    struct step_span values; /* filled only at the end */
    size_t labels_length;
    char labels[];
};

struct heap_entry {
    double score; /* the value, negated if the lowest are wanted */
    struct contender *contender;
};

struct heap {
    struct heap_entry *places;
    uint32_t count;
    uint32_t capacity;
};

struct contest {
    struct stage *stage;
    const double *sizes; /* k at each step */
    bool negates;
    size_t arrivals;
};

/* NaN loses to everything, from either end. */
static bool beats(double score, double other)
{
    return score > other || (isnan(other) && !isnan(score));
}

/* Among equals, the first to arrive wins. */
static int best_first(const void *a, const void *b)
{
    const struct heap_entry *left = a;
    const struct heap_entry *right = b;
    int order = beats(right->score, left->score) - beats(left->score, right->score);
    return order ? order
                 : (left->contender->arrival > right->contender->arrival) -
                       (left->contender->arrival < right->contender->arrival);
}

static enum tm_status heap_push(struct stage *stage, struct heap *heap, struct heap_entry place)
{
    if (heap->count == heap->capacity) {
        heap->capacity = 2 * heap->capacity + 1;
        if (!(heap->places = stage_resize(stage, heap->places, heap->capacity, sizeof place)))
            return stage->query->failure;
    }
    size_t at = heap->count++;
    for (; at && best_first(&heap->places[(at - 1) / 2], &place) < 0; at = (at - 1) / 2)
        heap->places[at] = heap->places[(at - 1) / 2];
    heap->places[at] = place;
    return TM_OK;
}

static void heap_replace_worst(struct stage *stage, struct heap *heap, struct heap_entry place)
{
    struct heap_entry *places = heap->places;
    if (--places[0].contender->places == 0)
        stage_release(stage, places[0].contender);
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && best_first(&places[child], &places[child + 1]) < 0;
        if (best_first(&place, &places[child]) > 0)
            break;
        places[at] = places[child];
    }
    places[at] = place;
}

static struct contender *new_contender(struct contest *contest, struct tm_slice labels)
{
    struct contender *contender = stage_resize(contest->stage, NULL, sizeof *contender + labels.len, 1);
    if (!contender)
        return NULL;
    *contender = (struct contender){.arrival = contest->arrivals++, .labels_length = labels.len};
    if (labels.len)
        memcpy(contender->labels, labels.ptr, labels.len);
    return contender;
}

static enum tm_status take_contender(void *context, const struct series *series)
{
    struct contest *contest = context;
    struct stage *stage = contest->stage;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct step_span *group = stage_row(stage, key, sizeof *group);
    struct heap *heaps = group ? span_cover(stage, group, series->first, series->count, sizeof *heaps, NULL) : NULL;
    if (!heaps)
        return stage->query->failure;

    struct contender *contender = NULL;
    for (size_t i = 0; i < series->count; i++) {
        double score = contest->negates ? -series->values[i] : series->values[i];
        bool has_room = heaps[i].count + 1.0 <= contest->sizes[series->first + i];
        if (!has_value(series->values[i]) || !(has_room || (heaps[i].count && beats(score, heaps[i].places[0].score))))
            continue;
        if (!contender && !(contender = new_contender(contest, series->labels)))
            return stage->query->failure;
        contender->places++;
        if (has_room)
            TM_TRY(heap_push(stage, &heaps[i], (struct heap_entry){score, contender}));
        else
            heap_replace_worst(stage, &heaps[i], (struct heap_entry){score, contender});
    }
    return TM_OK;
}

/* Hands each value in the heaps back to its series, and lists those series, best first if there is only one step. */
static enum tm_status list_winners(struct contest *contest, const struct step_span *group, struct contender **tail)
{
    struct stage *stage = contest->stage;
    const double blank = no_value();
    for (size_t i = 0; i < group->count; i++) {
        const struct heap *heap = (const struct heap *)group->cells + i;
        if (stage->grid.count == 1 && heap->count)
            qsort(heap->places, heap->count, sizeof *heap->places, best_first);
        for (size_t rank = 0; rank < heap->count; rank++) {
            struct contender *winner = heap->places[rank].contender;
            if (!winner->values.cells) {
                *tail = winner;
                tail = &winner->next;
            }
            double *value = span_cover(stage, &winner->values, group->first + i, 1, sizeof *value, &blank);
            if (!value)
                return stage->query->failure;
            *value = contest->negates ? -heap->places[rank].score : heap->places[rank].score;
        }
        stage_release(stage, heap->places);
        TM_TRY(query_work(stage->query, heap->count));
    }
    return TM_OK;
}

static enum tm_status eval_contest(struct stage *stage, size_t arg, const double *sizes)
{
    struct contest contest = {
        .stage = stage, .sizes = sizes, .negates = stage->node->function->variant == LOWEST_FIRST};
    TM_TRY(stage_read(stage, arg, (struct sink){take_contender, &contest, false}));
    for (size_t row = 0; row < stage->row_keys.count; row++) {
        struct contender *winner = NULL;
        TM_TRY(list_winners(&contest, (const struct step_span *)stage->rows + row, &winner));
        for (; winner; winner = winner->next) {
            struct tm_slice labels = {winner->labels, winner->labels_length};
            TM_TRY(stage_emit(
                stage, (struct series){labels, winner->values.cells, winner->values.first, winner->values.count}));
            span_release(stage, &winner->values);
        }
    }
    return TM_OK;
}

enum tm_status eval_top(struct stage *stage)
{
    const double *sizes = NULL;
    TM_TRY(stage_read_scalar(stage, 0, &sizes));
    for (size_t step = 0; step < stage->grid.count; step++) {
        if (isnan(sizes[step]))
            return stage_fail(stage, "Parameter value is NaN in %s", stage->node->function->name);
        if (sizes[step] >= 0x1p63)
            return stage_fail(stage, "Scalar value %g overflows int64 in %s", sizes[step], stage->node->function->name);
    }
    return eval_contest(stage, 1, sizes);
}

/* Series have an order only at a single instant. */
enum tm_status eval_sort(struct stage *stage)
{
    static const double everything = INFINITY;
    return stage->grid.count == 1 ? eval_contest(stage, 0, &everything) : eval_unchanged(stage);
}
