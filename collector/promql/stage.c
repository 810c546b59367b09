/* What a stage keeps while it runs, counted against the query's limit on memory. */
#include "collector/promql/stage.h"

#include <stdlib.h>

#include "common/prom/promtext.h"

/* What malloc and the map take besides what they are asked for. */
enum { ALLOCATION_OVERHEAD = 16, KEY_OVERHEAD = 56 };

#define MAX_BYTES ((size_t)PROMQL_MAX_MEMORY_MIB << 20)

struct allocation {
    struct allocation *next;
    struct allocation **link; /* what points here */
    uint64_t bytes;
};

static bool charge(struct stage *stage, size_t bytes)
{
    struct query *query = stage->query;
    if (bytes > MAX_BYTES - query->held_bytes) {
        query->failure = tm_fail(query->err, TM_LIMIT,
                                 "the query needs more than the limit of %d MiB of memory: select fewer series, or "
                                 "take a shorter range or a longer step",
                                 PROMQL_MAX_MEMORY_MIB);
        return false;
    }
    query->held_bytes += bytes;
    stage->held_bytes += bytes;
    return true;
}

static void refund(struct stage *stage, size_t bytes)
{
    stage->query->held_bytes -= bytes;
    stage->held_bytes -= bytes;
}

static void *out_of_memory(struct stage *stage)
{
    stage->query->failure = tm_fail_memory(stage->query->err);
    return NULL;
}

void *stage_resize(struct stage *stage, void *old, size_t count, size_t size)
{
    size_t bytes = count <= MAX_BYTES / size ? sizeof(struct allocation) + count * size : 2 * MAX_BYTES;
    if (!charge(stage, bytes + ALLOCATION_OVERHEAD))
        return NULL;
    struct allocation *block = realloc(old ? (struct allocation *)old - 1 : NULL, bytes);
    if (!block)
        return out_of_memory(stage);
    if (old)
        refund(stage, block->bytes);
    else
        *block = (struct allocation){.next = stage->allocations, .link = &stage->allocations};
    block->bytes = bytes + ALLOCATION_OVERHEAD;
    *block->link = block;
    if (block->next)
        block->next->link = &block->next;
    return block + 1;
}

void stage_release(struct stage *stage, void *memory)
{
    if (!memory)
        return;
    struct allocation *block = (struct allocation *)memory - 1;
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    refund(stage, block->bytes);
    free(block);
}

enum tm_status stage_open(struct stage *stage)
{
    TM_TRY(tm_deadline_check(&stage->query->request->deadline, stage->query->err));
    stage->values = STAGE_NEW(stage, double, stage->grid.count);
    return stage->values ? TM_OK : stage->query->failure;
}

void stage_close(struct stage *stage)
{
    for (struct allocation *block = stage->allocations, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    tm_buffer_free(&stage->key);
    tm_buffer_free(&stage->text);
    tm_map_free(&stage->row_keys);
    tm_arena_free(&stage->lone_cells);
    refund(stage, stage->held_bytes);
}

void *scratch_reserve(struct stage *stage, struct scratch *scratch, size_t count, size_t size)
{
    if (!scratch->memory || count * size > scratch->bytes) {
        stage_release(stage, scratch->memory);
        count += count / 8;
        *scratch = (struct scratch){stage_resize(stage, NULL, count, size), count * size};
    }
    return scratch->memory;
}

void *stage_row(struct stage *stage, struct tm_slice key, size_t row_size)
{
    size_t known = stage->row_keys.count;
    /* Series come in label order, so groups often do too, and those of a group follow each other. */
    stage->row_keys.expects_order = true;
    bool is_same = known && tm_slice_equal(stage->row_keys.keys[stage->last_row], key);
    size_t number = is_same ? stage->last_row : tm_map_add(&stage->row_keys, key);
    if (number == TM_MAP_NONE)
        return out_of_memory(stage);
    stage->last_row = number;
    if (number < known)
        return stage->rows + number * row_size;
    if (!charge(stage, key.len + KEY_OVERHEAD))
        return NULL;
    if (number == stage->row_capacity) {
        stage->row_capacity = 2 * number + 8;
        if (!(stage->rows = stage_resize(stage, stage->rows, stage->row_capacity, row_size)))
            return NULL;
    }
    return memset(stage->rows + number * row_size, 0, row_size);
}

void *stage_find_row(struct stage *stage, struct tm_slice key, size_t row_size)
{
    /* Two operands mostly bring their keys in one order. */
    size_t next = stage->last_row + 1;
    bool is_next = next < stage->row_keys.count && tm_slice_equal(stage->row_keys.keys[next], key);
    size_t number = is_next ? next : tm_map_find(&stage->row_keys, key);
    if (number == TM_MAP_NONE)
        return NULL;
    stage->last_row = number;
    return stage->rows + number * row_size;
}

enum tm_status stage_key(struct stage *stage, const struct label_grouping *grouping, struct tm_slice labels,
                         struct tm_slice *key)
{
    if (grouping->excludes)
        labels = labels_without_name(labels);
    tm_buffer_clear(&stage->key);
    size_t unmet = grouping->count;
    for (const char *start = labels.ptr; unmet; start = labels.ptr) {
        struct label label;
        if (!labels_next(&labels, &label))
            break;
        bool listed = grouping_lists(grouping, label.name);
        unmet -= listed;
        if (listed != grouping->excludes)
            tm_buffer_add(&stage->key, start, (size_t)(labels.ptr - start));
    }
    if (grouping->excludes)
        tm_buffer_add_slice(&stage->key, labels);
    *key = tm_buffer_slice(&stage->key);
    return stage->key.failed ? tm_fail_memory(stage->query->err) : TM_OK;
}

static void fill(char *cells, size_t count, size_t cell_size, const void *blank)
{
    if (!blank)
        memset(cells, 0, count * cell_size);
    for (size_t i = 0; blank && i < count; i++)
        memcpy(cells + i * cell_size, blank, cell_size);
}

/* An instant query's spans never grow, and are too many and too small for malloc. */
static void *add_lone_cell(struct stage *stage, struct step_span *span, size_t cell_size, const void *blank)
{
    if (!charge(stage, cell_size + ALLOCATION_OVERHEAD))
        return NULL;
    char *cell = tm_arena_alloc(&stage->lone_cells, 1, cell_size);
    if (!cell)
        return out_of_memory(stage);
    fill(cell, 1, cell_size, blank);
    *span = (struct step_span){cell, 0, 1};
    return cell;
}

void span_release(struct stage *stage, const struct step_span *span)
{
    if (stage->grid.count > 1)
        stage_release(stage, span->cells);
}

void *span_grow(struct stage *stage, struct step_span *span, size_t first, size_t count, size_t cell_size,
                const void *blank)
{
    if (stage->grid.count == 1)
        return add_lone_cell(stage, span, cell_size, blank);
    if (!span->cells)
        span->first = first;
    /* It at least doubles, within the grid, so that growing step by step takes linear time. */
    size_t from = span->first;
    size_t to = span->first + span->count;
    if (first < from)
        from = TM_MIN(first, from - TM_MIN(from, span->count));
    if (first + count > to)
        to = TM_MAX(first + count, TM_MIN(to + span->count, stage->grid.count));

    char *cells = stage_resize(stage, span->cells, to - from, cell_size);
    if (!cells)
        return NULL;
    size_t before = span->first - from;
    memmove(cells + before * cell_size, cells, span->count * cell_size);
    fill(cells, before, cell_size, blank);
    fill(cells + (before + span->count) * cell_size, to - from - before - span->count, cell_size, blank);
    *span = (struct step_span){cells, from, to - from};
    return cells + (first - from) * cell_size;
}

enum tm_status span_mark(struct stage *stage, struct step_span *marks, const struct series *series, bool *repeated)
{
    bool *cells = span_cover(stage, marks, series->first, series->count, sizeof *cells, NULL);
    if (!cells)
        return stage->query->failure;
    *repeated = false;
    for (size_t i = 0; i < series->count; i++) {
        *repeated |= cells[i] && has_value(series->values[i]);
        cells[i] |= has_value(series->values[i]);
    }
    return TM_OK;
}

enum tm_status series_list_add(struct stage *stage, struct series_list *copies, const struct series *series)
{
    size_t value_bytes = series->count * sizeof(double);
    struct kept_series *kept = stage_resize(stage, NULL, sizeof *kept + value_bytes + series->labels.len, 1);
    if (!kept)
        return stage->query->failure;
    char *labels = (char *)kept->values + value_bytes;
    memcpy(kept->values, series->values, value_bytes);
    if (series->labels.len)
        memcpy(labels, series->labels.ptr, series->labels.len);
    kept->series = (struct series){{labels, series->labels.len}, kept->values, series->first, series->count};
    kept->next = copies->list;
    copies->list = kept;
    copies->first = copies->count++ ? TM_MIN(copies->first, series->first) : series->first;
    copies->end = TM_MAX(copies->end, series->first + series->count);
    return TM_OK;
}

const char *stage_describe(struct stage *stage, struct tm_slice labels)
{
    tm_buffer_clear(&stage->text);
    promtext_write_series(&stage->text, labels);
    return labels.len ? tm_buffer_text(&stage->text) : "{}";
}
