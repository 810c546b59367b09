#include "collector/store/state/view.h"

#include <stdlib.h>

void view_release(struct view *view)
{
    if (!view || atomic_fetch_sub(&view->references, 1) > 1)
        return;
    for (size_t i = 0; i < view->segment_count; i++)
        segment_release(view->segments[i]);
    for (size_t i = 0; i < view->head_count; i++)
        head_release(view->heads[i]);
    tm_arena_free(&view->arena);
    free(view);
}

static void add_segment(struct view *view, struct segment *segment)
{
    segment->references++;
    view->segments[view->segment_count++] = segment;
}

static void add_head(struct view *view, struct head *head)
{
    head->references++;
    view->heads[view->head_count++] = head;
}

static bool add_purge(struct view *view, const struct purge *purge)
{
    view->purges[view->purge_count] = (struct purge){purge->last_head, tm_arena_copy(&view->arena, purge->hosts)};
    return view->purges[view->purge_count++].hosts.ptr != NULL;
}

static bool fill(struct view *view, const struct view *old, const struct view_change *change)
{
    view->segments = TM_NEW(&view->arena, struct segment *, old->segment_count + 1);
    view->heads = TM_NEW(&view->arena, struct head *, old->head_count + 1);
    view->purges = TM_NEW(&view->arena, struct purge, old->purge_count + 1);
    if (!view->segments || !view->heads || !view->purges)
        return false;

    for (size_t i = 0; i < change->first_segment; i++)
        add_segment(view, old->segments[i]);
    if (change->new_segment)
        add_segment(view, change->new_segment);
    for (size_t i = change->first_segment + change->old_segments; i < old->segment_count; i++)
        add_segment(view, old->segments[i]);

    for (size_t i = change->drop_oldest_head; i < old->head_count; i++)
        add_head(view, old->heads[i]);
    if (change->new_head)
        add_head(view, change->new_head);

    for (size_t i = 0; i < old->purge_count; i++)
        if (old->purges[i].last_head != change->drop_purge && !add_purge(view, &old->purges[i]))
            return false;
    return !change->new_purge || add_purge(view, change->new_purge);
}

struct view *view_derive(const struct view *old, const struct view_change *change)
{
    struct view *view = calloc(1, sizeof *view);
    if (!view)
        return NULL;
    view->references = 1;
    if (fill(view, old, change))
        return view;
    view_release(view);
    return NULL;
}

struct view *view_new(const struct view *content)
{
    return view_derive(content, &(struct view_change){0});
}

double view_bytes_before(const struct view *view, int64_t time_ms)
{
    double bytes = 0;
    for (size_t i = 0; i < view->segment_count; i++) {
        const struct segment *segment = view->segments[i];
        double from_ms = (double)segment->span.from_ms;
        double share = ((double)time_ms - from_ms) / ((double)segment->span.to_ms - from_ms + 1);
        bytes += (double)segment->bytes * (time_ms > segment->span.to_ms ? 1 : TM_MAX(0, TM_MIN(share, 1)));
    }
    return bytes;
}

struct store_range view_span(const struct view *view)
{
    struct store_range span = RANGE_EMPTY;
    for (size_t i = 0; i < view->segment_count; i++)
        span = range_join(span, view->segments[i]->span);
    for (size_t i = 0; i < view->head_count; i++)
        span = range_join(span, head_size(view->heads[i]).span);
    return span;
}
