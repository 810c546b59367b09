#include "cli/site_finder.h"

static bool keep_going(void *context, double share)
{
    (void)share;
    return !atomic_load(&((struct site_finder *)context)->should_stop);
}

static void *examine(void *context)
{
    struct site_finder *finder = context;
    finder->status = why_examine(&finder->options, &finder->attempt, &finder->error);
    atomic_store(&finder->is_done, true);
    return NULL;
}

/* A later attempt saw less of the warm-up, so it wins unless it found less. */
static void collect(struct site_finder *finder)
{
    pthread_join(finder->thread, NULL);
    finder->is_running = false;
    if (finder->status == TM_OK && finder->attempt.verdict >= finder->answer.verdict) {
        struct why_answer earlier = finder->answer;
        finder->answer = finder->attempt;
        finder->attempt = earlier;
    }
    why_answer_free(&finder->attempt);
}

bool site_finder_is_idle(struct site_finder *finder)
{
    if (finder->is_running && atomic_load(&finder->is_done))
        collect(finder);
    return !finder->is_running;
}

void site_finder_start(struct site_finder *finder, int32_t pid, int64_t duration_ms, bool exact)
{
    finder->options = (struct why_options){
        .pid = pid, .duration_ms = duration_ms, .exact = exact, .context = finder, .keep_going = keep_going};
    finder->attempt = (struct why_answer){0};
    finder->error = (struct tm_error){""};
    atomic_store(&finder->is_done, false);
    atomic_store(&finder->should_stop, false);
    finder->is_running = pthread_create(&finder->thread, NULL, examine, finder) == 0;
}

void site_finder_stop(struct site_finder *finder)
{
    atomic_store(&finder->should_stop, true);
    if (finder->is_running)
        collect(finder);
}
