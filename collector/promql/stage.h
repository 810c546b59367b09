/* stage.h: how a tree is evaluated.
 *
 * Each node becomes a stage, which works out one whole series at a time, over all steps of a grid, and pushes it
 * into the stage above:
 *
 *     store ─▶ rate ─▶ sum by (program) ─▶ the answer
 *              one row of values,    a row for
 *              used again and again  each program
 *
 * So only a stage that must compare series with each other keeps anything, and it keeps its result where it can,
 * not its input. A scalar is a series without labels that has a value at every step.
 *
 * Take `sum by (program) (max_over_time(rss[1m]))` on the grid 60 s, 120 s, 180 s. evaluate() opens the stage for sum,
 * which calls stage_read() for its argument, with itself as the sink. The stage for max_over_time then scans the store.
 * It finds each step's window in a series (windows.h), writes one value a step into stage->values, and emits that:
 *
 *     the store gives                        max_over_time emits     sum's row for program="db" is then
 *     pid="1": 5 at 30 s, 7 at 50, 6 at 90   first=0: 7 6            7 6
 *     pid="2": 2 at 110 s, 3 at 170          first=1:   2 3          7 8 3
 *
 * When stage_read() returns, sum emits each of its rows, and stage_close() frees them. The work follows the samples
 * that are read, and the memory follows the groups. All of that memory is counted against the query's limit. */
#pragma once

#include "collector/promql/syntax.h"
#include "common/base/map.h"

/* The times start_ms + n * step_ms, for n below count. The step is 0 when all of them are the same. */
struct step_grid {
    int64_t start_ms;
    int64_t step_ms;
    size_t count;
};

static inline int64_t grid_time(struct step_grid grid, size_t step)
{
    return grid.start_ms + (int64_t)step * grid.step_ms;
}

/* A step without a value holds the staleness marker, which no arithmetic yields. */
static inline double no_value(void)
{
    return tm_from_bits(TM_STALE_BITS);
}

static inline bool has_value(double value)
{
    return !tm_is_stale(value);
}

/* values[i] belongs to step first + i. Other steps have no value, so a short-lived series is cheap on a long grid. */
struct series {
    struct tm_slice labels;
    const double *values;
    size_t first;
    size_t count;
};

struct sink {
    /* The series is borrowed for the call, and has a value at its first and its last step. */
    enum tm_status (*take)(void *context, const struct series *series);
    void *context;
    bool takes_pieces; /* the same labels may come more than once, for different steps */
};

/* What the stages of one query share. */
struct query {
    struct store *store;
    const struct promql_request *request;
    struct tm_arena *arena;
    struct tm_error *err;
    enum tm_status failure; /* why a function here returned NULL */
    size_t held_bytes;
    size_t unchecked_work;
    size_t damaged_blocks;
    struct scan_sharing *sharing; /* set in a helper's copy of the query; see sharing.h */

    /* The snapshot: a scan for each selector, until its stage takes it. */
    const struct node *scan_nodes[PROMQL_SNAPSHOT_SELECTORS];
    struct store_scan *scans[PROMQL_SNAPSHOT_SELECTORS];
    size_t scan_count;
};

/* Start with the first four fields. stage_close() frees everything that the functions below allocate. */
struct stage {
    struct query *query;
    const struct node *node;
    struct step_grid grid;
    struct sink out;

    double *values;         /* after stage_open(): room for one series */
    struct tm_buffer key;   /* stage_key()'s */
    struct tm_buffer text;  /* scratch */
    struct tm_map row_keys; /* stage_row()'s, numbered in order of arrival */
    char *rows;
    size_t row_capacity;
    size_t last_row;
    size_t held_bytes;
    struct allocation *allocations;
    struct tm_arena lone_cells; /* the cells of spans, where the grid has one step */
};

enum tm_status stage_open(struct stage *stage);
void stage_close(struct stage *stage);

/* Not zeroed. NULL past the query's limit, with the status in query->failure. A NULL `old` allocates. */
void *stage_resize(struct stage *stage, void *old, size_t count, size_t size);
#define STAGE_NEW(stage, type, count) ((type *)stage_resize((stage), NULL, (count), sizeof(type)))
void stage_release(struct stage *stage, void *memory);

/* Memory that is used again from one series to the next. */
struct scratch {
    void *memory;
    size_t bytes;
};

/* Not zeroed, and good until the next call. NULL as for stage_resize. */
void *scratch_reserve(struct stage *stage, struct scratch *scratch, size_t count, size_t size);

/* A stage has one table, of rows of one size. Gives the key's row, which is zeroed if it is new, and stays where it
 * is until the next new key. NULL as for stage_resize. */
void *stage_row(struct stage *stage, struct tm_slice key, size_t row_size);
/* NULL if the key has no row. */
void *stage_find_row(struct stage *stage, struct tm_slice key, size_t row_size);
/* The labels that the grouping picks, borrowed until the next call. */
enum tm_status stage_key(struct stage *stage, const struct label_grouping *grouping, struct tm_slice labels,
                         struct tm_slice *key);

/* Cells for a run of steps, which grows to hold what is put in it. A zeroed struct is an empty one. */
struct step_span {
    void *cells;
    size_t first;
    size_t count;
};

void *span_grow(struct stage *stage, struct step_span *span, size_t first, size_t count, size_t cell_size,
                const void *blank);

/* Frees its cells early, if that is worth it. */
void span_release(struct stage *stage, const struct step_span *span);

/* The cells from `first` on. New ones are copies of *blank, or zeroed if that is NULL. NULL as for stage_resize. */
static inline void *span_cover(struct stage *stage, struct step_span *span, size_t first, size_t count,
                               size_t cell_size, const void *blank)
{
    if (span->cells && first >= span->first && first + count <= span->first + span->count)
        return (char *)span->cells + (first - span->first) * cell_size;
    return span_grow(stage, span, first, count, cell_size, blank);
}

/* In a span of bools, marks the steps at which the series has a value. *repeated: one was marked already. */
enum tm_status span_mark(struct stage *stage, struct step_span *marks, const struct series *series, bool *repeated);

static inline bool span_is_marked(const struct step_span *marks, size_t step)
{
    return step - marks->first < marks->count && ((const bool *)marks->cells)[step - marks->first];
}

struct kept_series {
    struct kept_series *next;
    struct series series;
    double values[];
};

/* Copies of series, newest first, and the steps that they span. */
struct series_list {
    struct kept_series *list;
    size_t count;
    size_t first;
    size_t end;
};

enum tm_status series_list_add(struct stage *stage, struct series_list *copies, const struct series *series);

static inline double series_value(const struct series *series, size_t step)
{
    return step - series->first < series->count ? series->values[step - series->first] : no_value();
}

/* Counts work, in samples or steps, and looks at the deadline now and then. */
static inline enum tm_status query_work(struct query *query, size_t amount)
{
    enum { WORK_BETWEEN_CHECKS = 4 * 1024, WORK_PER_CALL = 64 };
    query->unchecked_work += amount + WORK_PER_CALL;
    if (query->unchecked_work < WORK_BETWEEN_CHECKS)
        return TM_OK;
    query->unchecked_work = 0;
    return tm_deadline_check(&query->request->deadline, query->err);
}

/* The expression is well formed, but has no meaning for this data. */
#define stage_fail(stage, ...) tm_fail((stage)->query->err, TM_UNSUPPORTED, __VA_ARGS__)
/* Packed labels as text for a message, valid until stage->text is next used. */
const char *stage_describe(struct stage *stage, struct tm_slice labels);

/* evaluate.c */

/* Pushes the series of a scalar or an instant vector into `out`. */
enum tm_status evaluate(struct query *query, const struct node *node, struct step_grid grid, struct sink out);
/* The same for one of the stage's arguments, on the stage's grid. */
enum tm_status stage_read(struct stage *stage, size_t arg, struct sink sink);
/* A scalar argument's value at each step. */
enum tm_status stage_read_scalar(struct stage *stage, size_t arg, const double **values);
/* Pushes a series up, unless it has no value. Drops its name if the node does. */
enum tm_status stage_emit(struct stage *stage, struct series series);
