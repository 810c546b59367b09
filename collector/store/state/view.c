/* view.c: publishes the store's sources to readers, by copy on write. */
#include <stdlib.h>

#include "collector/store/state/state.h"

struct view *view_acquire(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    struct view *view = store->view;
    view->references++;
    pthread_mutex_unlock(&store->lock);
    return view;
}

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
    view->purges[view->purge_count] = (struct purge){purge->last_head, tm_arena_copy(&view->arena, purge->pair)};
    return view->purges[view->purge_count++].pair.ptr != NULL;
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

static struct view *derive(const struct view *old, const struct view_change *change)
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
    return derive(content, &(struct view_change){0});
}

bool view_publish(struct store *store, const struct view_change *change)
{
    struct view *view = derive(store->view, change);
    if (!view)
        return false;
    view_release(store->view);
    store->view = view;
    return true;
}
