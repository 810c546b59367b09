#include "collector/store/head/head_cursor.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/arena.h"

/* All that is needed of a track to read it later. */
struct capture {
    catalog_entry entry;
    bool has_newest;
    bool varies;
    struct stream_snapshot settled;
    struct tm_sample newest;
    int64_t oldest_ms;
    const struct track_extra *extra;
};

struct head_cursor {
    struct cursor cursor;
    struct head *head;
    struct scan_context *reading;
    struct catalog_selection selection;
    size_t group_count; /* of those that it has considered, when it was made */
    size_t next;
    struct capture *captures; /* in place of its entries, unless the head is finished */
    struct tm_arena arena;
    struct capture present;
};

static struct capture capture_of(const struct head *head, catalog_entry entry)
{
    size_t number = catalog_number(head->catalog, entry);
    if (number >= head->size.series)
        return (struct capture){.entry = entry, .oldest_ms = INT64_MAX};
    const struct track *track = head_track(head, number);
    return (struct capture){.entry = entry,
                            .has_newest = track->has_newest,
                            .varies = track->varies,
                            .settled = track->settled.content,
                            .newest = track->newest,
                            .oldest_ms = track->oldest_ms,
                            .extra = track->extra ? slab_at(&head->pieces, track->extra) : NULL};
}

/* False without memory. */
static bool own_extra(struct head_cursor *self, struct capture *capture)
{
    if (!capture->extra)
        return true;
    struct track_extra *extra = TM_NEW(&self->arena, struct track_extra, 1);
    if (extra)
        *extra = *capture->extra;
    capture->extra = extra;
    return extra != NULL;
}

/* In two stages, since a series' record names its track. */
static void prefetch_captures(const struct head *head, const catalog_entry *entries, size_t count)
{
    if (count <= 2 * CATALOG_PREFETCH_DISTANCE)
        return;
    catalog_prefetch(head->catalog, entries[2 * CATALOG_PREFETCH_DISTANCE]);
    size_t number = catalog_number(head->catalog, entries[CATALOG_PREFETCH_DISTANCE]);
    if (number < head->size.series)
        __builtin_prefetch(head_track(head, number));
}

static size_t count_considered(const struct catalog_groups *groups, const struct catalog_selection *selection)
{
    size_t count = groups->count;
    while (count && count <= CATALOG_MOST_GROUPS &&
           (size_t)groups->numbers[count - 1] * CATALOG_GROUP_SERIES >= selection->considered)
        count--;
    return count;
}

enum tm_status head_cursor_capture(struct cursor *cursor, struct tm_error *err)
{
    struct head_cursor *self = (struct head_cursor *)cursor;
    struct head *head = self->head;
    struct catalog_selection *selection = &self->selection;
    /* A push since the cursor opened may have brought new series, or woken old ones, and must be seen whole. */
    struct catalog_groups groups;
    head_find_groups(head, self->reading->range.from_ms, &groups);
    if (selection->is_of_groups && count_considered(&groups, selection) != self->group_count)
        *selection = (struct catalog_selection){.entries = selection->entries, .capacity = selection->capacity};
    if (head->size.series > selection->considered && range_overlaps(head->size.span, self->reading->range))
        TM_TRY(catalog_select(head->catalog, &self->reading->filter, head->number, &groups, selection, err));
    if (!(self->captures = TM_NEW(&self->arena, struct capture, selection->count)))
        return tm_fail_memory(err);
    for (size_t i = 0; i < selection->count; i++) {
        prefetch_captures(head, selection->entries + i, selection->count - i);
        self->captures[i] = capture_of(head, selection->entries[i]);
        if (!own_extra(self, &self->captures[i]))
            return tm_fail_memory(err);
    }
    return TM_OK;
}

static enum tm_status next_series(struct cursor *cursor, struct tm_error *err)
{
    struct head_cursor *self = (struct head_cursor *)cursor;
    size_t count = self->selection.count;
    if (self->selection.sorted < count)
        qsort_r(self->captures, self->selection.sorted = count, sizeof *self->captures, catalog_order,
                self->head->catalog);
    while (self->next < count) {
        struct capture *present = &self->present;
        *present =
            self->captures ? self->captures[self->next] : capture_of(self->head, self->selection.entries[self->next]);
        self->next++;
        if (!self->captures)
            prefetch_captures(self->head, self->selection.entries + self->next, count - self->next);
        else if (self->next + CATALOG_PREFETCH_DISTANCE < count)
            catalog_prefetch(self->head->catalog, self->captures[self->next + CATALOG_PREFETCH_DISTANCE].entry);
        cursor->span =
            (struct store_range){present->oldest_ms, present->has_newest ? present->newest.time_ms : INT64_MIN};
        if (present->extra)
            cursor->span.to_ms = TM_MAX(cursor->span.to_ms, present->extra->latest_late_ms);
        if (!range_overlaps(cursor->span, self->reading->range))
            continue;
        tm_buffer_clear(&cursor->labels);
        catalog_labels(self->head->catalog, present->entry, &cursor->labels);
        return cursor->labels.failed ? tm_fail_memory(err) : TM_OK;
    }
    return TM_NOT_FOUND;
}

static bool read_all(const struct head_cursor *self, struct sample_list *out)
{
    const struct capture *present = &self->present;
    const struct slab *pieces = &self->head->pieces;
    size_t start = out->count;
    bool read = stream_read(present->settled, pieces, &self->reading->scratch, out);
    for (size_t i = 0; present->extra && i < present->extra->earlier_count; i++)
        read = read && sample_list_add(out, present->extra->earlier[i]);
    if (present->has_newest)
        read = read && sample_list_add(out, present->newest);
    if (present->extra && present->extra->late.content.length)
        read = read && stream_read(present->extra->late.content, pieces, &self->reading->scratch, out) &&
               sample_list_sort(out, start);
    return read;
}

/* Whether the newest sample is all that the reader needs. Most series stand still, and then it is also the extreme. */
static bool newest_serves(const struct head_cursor *self, const struct store_hint *hint)
{
    const struct capture *present = &self->present;
    struct store_range range = self->reading->range, span = self->cursor.span;
    if (!hint || !present->has_newest || present->newest.time_ms != span.to_ms)
        return false;
    if (hint->kind == STORE_HINT_LAST)
        return span.to_ms <= TM_MIN(hint->first_end_ms, range.to_ms);
    return !present->varies && !present->extra && !isnan(present->newest.value) &&
           hint_takes_summary(hint, range, span);
}

static enum tm_status read_series(struct cursor *cursor, const struct store_hint *hint, struct sample_list *out,
                                  struct tm_error *err)
{
    struct head_cursor *self = (struct head_cursor *)cursor;
    struct store_range range = self->reading->range;
    size_t start = out->count;
    if (!(newest_serves(self, hint) ? sample_list_add(out, self->present.newest) : read_all(self, out)))
        return tm_fail_memory(err);
    sample_list_clip(out, start, range.from_ms, range.to_ms);
    return TM_OK;
}

static void close_cursor(struct cursor *cursor)
{
    struct head_cursor *self = (struct head_cursor *)cursor;
    free(self->selection.entries);
    tm_arena_free(&self->arena);
    tm_buffer_free(&cursor->labels);
    free(self);
}

/* Only for a cursor that was captured, and has moved. The copy starts with the present series. */
static enum tm_status fork_cursor(const struct cursor *cursor, struct scan_context *reading, struct cursor **out)
{
    const struct head_cursor *self = (const struct head_cursor *)cursor;
    struct head_cursor *copy = malloc(sizeof *copy);
    if (!copy)
        return TM_NO_MEMORY;
    size_t count = self->selection.count - self->next + 1;
    *copy = (struct head_cursor){
        .cursor = {.next = next_series, .read = read_series, .fork = fork_cursor, .close = close_cursor},
        .head = self->head,
        .reading = reading,
        .selection = {.count = count, .sorted = count},
        .next = 1};
    *out = &copy->cursor;
    if (!(copy->captures = TM_NEW(&copy->arena, struct capture, count)))
        return TM_NO_MEMORY;
    memcpy(copy->captures, self->captures + self->next - 1, count * sizeof *copy->captures);
    for (size_t i = 0; i < count; i++)
        if (!own_extra(copy, &copy->captures[i]))
            return TM_NO_MEMORY;
    copy->present = copy->captures[0];
    return TM_OK;
}

enum tm_status head_cursor_open(struct head *head, struct scan_context *reading, struct cursor **out,
                                struct tm_error *err)
{
    struct head_cursor *self = malloc(sizeof *self);
    if (!self)
        return tm_fail_memory(err);
    *self = (struct head_cursor){
        .cursor = {.next = next_series, .read = read_series, .fork = fork_cursor, .close = close_cursor},
        .head = head,
        .reading = reading};
    enum tm_status status = TM_OK;
    struct catalog_groups groups;
    if (head_may_have(head, reading->range, &groups))
        status = catalog_select(head->catalog, &reading->filter, head->number, &groups, &self->selection, err);
    self->group_count = count_considered(&groups, &self->selection);
    if (status != TM_OK) {
        close_cursor(&self->cursor);
        return status;
    }
    *out = &self->cursor;
    return TM_OK;
}
