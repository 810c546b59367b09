#include "reporter/delivery/pacing.h"

#include "common/base/slice.h"

enum {
    REPLAYS_PER_INTERVAL = 10,
    MAX_REPLAY_GAP_MS = 200,
    MAX_STAGGER_MS = 10000,
    FIRST_BACKOFF_MS = 1000,
    MAX_BACKOFF_MS = 60000,
    MAX_RETRY_AFTER_MS = 3600000,
};

/* From 0 up to limit_ms. */
static int64_t random_ms(struct pacing *pacing, int64_t limit_ms)
{
    pacing->random = pacing->random * UINT64_C(6364136223846793005) + 1; /* Knuth's MMIX multiplier */
    return (int64_t)(pacing->random >> 33) % (limit_ms + 1);
}

static int64_t around_ms(struct pacing *pacing, int64_t mean_ms)
{
    return mean_ms / 2 + random_ms(pacing, mean_ms);
}

void pacing_stagger(struct pacing *pacing, int64_t now_ms)
{
    pacing->replay_at_ms = now_ms + random_ms(pacing, TM_MIN(pacing->interval_ms, MAX_STAGGER_MS));
}

void pacing_answered(struct pacing *pacing, bool replayed, int64_t now_ms)
{
    if (replayed)
        pacing->replay_at_ms =
            now_ms + around_ms(pacing, TM_MIN(pacing->interval_ms / REPLAYS_PER_INTERVAL, MAX_REPLAY_GAP_MS));
    else if (pacing->backoff_ms)
        pacing_stagger(pacing, now_ms);
    pacing->backoff_ms = 0;
}

void pacing_failed(struct pacing *pacing, int64_t retry_after_ms, int64_t now_ms)
{
    retry_after_ms = TM_MIN(retry_after_ms, MAX_RETRY_AFTER_MS);
    pacing->backoff_ms = TM_MIN(TM_MAX(pacing->backoff_ms * 2, FIRST_BACKOFF_MS), MAX_BACKOFF_MS);
    pacing->fresh_at_ms = now_ms + retry_after_ms + random_ms(pacing, retry_after_ms / 4);
    int64_t backed_off_ms = now_ms + around_ms(pacing, pacing->backoff_ms);
    pacing->replay_at_ms = TM_MAX(pacing->fresh_at_ms, backed_off_ms);
}
