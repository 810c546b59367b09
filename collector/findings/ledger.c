#include "collector/findings/ledger.h"

#include <jansson.h>
#include <stdlib.h>

#include "collector/findings/lifecycle.h"
#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/prom/label_filter.h"
#include "model/subject.h"

int64_t ledger_memory_ms(int64_t after_ms)
{
    return 96 * after_ms;
}

static bool copy_text(struct tm_arena *arena, const char **text)
{
    *text = tm_arena_copy(arena, tm_slice_of(*text)).ptr;
    return *text != NULL;
}

static bool copy_slice(struct tm_arena *arena, struct tm_slice *slice)
{
    *slice = tm_arena_copy(arena, *slice);
    return slice->ptr != NULL;
}

/* Makes the finding point into the arena. A NULL text becomes an empty one. */
static bool move_finding(struct finding *finding, struct tm_arena *arena)
{
    const char **texts[] = {&finding->summary,  &finding->outlook,
                            &finding->advice,   &finding->command,
                            &finding->chart,    &finding->examination.member,
                            &finding->evidence, &finding->examination.sentence};
    finding->limit = NULL;
    finding->limit_labels = (struct tm_slice){0};
    bool whole = copy_slice(arena, &finding->labels) && copy_slice(arena, &finding->first_labels);
    for (size_t i = 0; whole && i < TM_COUNT(texts); i++)
        whole = copy_text(arena, texts[i]);
    return whole;
}

/* What has resolved is not going to meet a limit. */
static bool drop_countdown(struct finding *finding, struct tm_arena *arena)
{
    json_t *evidence = json_loads(finding->evidence, 0, NULL);
    bool whole = true;
    if (json_object_del(evidence, "seconds_to_limit") == 0) {
        char *text = json_dumps(evidence, JSON_COMPACT | JSON_REAL_PRECISION(15));
        const char *copy = text;
        whole = text && copy_text(arena, &copy);
        finding->evidence = whole ? copy : finding->evidence;
        free(text);
    }
    json_decref(evidence);
    return whole;
}

/* Pairs what a pass has seen with the findings that were there before. */
struct finding_pairing {
    struct finding_list before, seen;
    struct tm_map ids;               /* of `before`: each one's own, and that of its present labels */
    size_t *owners;                  /* for each of those ids, a position in `before` */
    bool *is_taken;                  /* for each of `before` */
    const struct finding **partners; /* for each of `seen` */
    struct tm_buffer labels;
};

static bool index_before(struct finding_pairing *pairing, bool by_present_labels)
{
    for (size_t i = 0; i < pairing->before.count; i++) {
        const struct finding *finding = &pairing->before.items[i];
        if (by_present_labels && !finding->first_labels.len)
            continue;
        struct finding_id id = by_present_labels ? finding_id_of(finding->kind, finding->labels) : finding->id;
        size_t known = pairing->ids.count, at = tm_map_add(&pairing->ids, tm_slice_of(id.text));
        if (at == TM_MAP_NONE)
            return false;
        if (at == known)
            pairing->owners[at] = i;
    }
    return true;
}

static void pair_by_id(struct finding_pairing *pairing, size_t seen, struct finding_id id)
{
    size_t at = tm_map_find(&pairing->ids, tm_slice_of(id.text));
    if (pairing->partners[seen] || at == TM_MAP_NONE || pairing->is_taken[pairing->owners[at]])
        return;
    pairing->is_taken[pairing->owners[at]] = true;
    pairing->partners[seen] = &pairing->before.items[pairing->owners[at]];
}

/* An upgraded reporter says which unit or container a program is in, and a --label may be added at any time. It is
 * the same trouble as the finding without those labels. */
static void pair_by_former_labels(struct finding_pairing *pairing, size_t seen)
{
    const struct finding *finding = &pairing->seen.items[seen];
    bool is_named = labels_get(finding->labels, TM_SLICE(LABEL_PROGRAM)).len ||
                    labels_get(finding->labels, TM_SLICE(LABEL_CGROUP)).len;
    enum { PLACE = 1, EXTRA = 2 };
    for (int dropped = PLACE; dropped <= (PLACE | EXTRA) && !pairing->partners[seen]; dropped++) {
        pairing->labels.len = 0;
        struct tm_slice rest = finding->labels;
        for (struct label label; labels_next(&rest, &label);) {
            bool is_place = is_named && label_names_include(LABELS_OF_A_PLACE, label.name);
            if (!(dropped & (is_place ? PLACE : groups_is_extra_label(label.name) ? EXTRA : 0)))
                labels_add(&pairing->labels, label);
        }
        pair_by_id(pairing, seen, finding_id_of(finding->kind, tm_buffer_slice(&pairing->labels)));
    }
}

static bool pair(struct finding_pairing *pairing, struct tm_arena *scratch)
{
    pairing->owners = TM_NEW(scratch, size_t, 2 * pairing->before.count + 1);
    pairing->is_taken = TM_NEW(scratch, bool, pairing->before.count + 1);
    pairing->partners = TM_NEW(scratch, const struct finding *, pairing->seen.count + 1);
    if (!pairing->owners || !pairing->is_taken || !pairing->partners)
        return false;
    /* Own ids come first, so that no two findings end up with one. */
    for (int by_present_labels = 0; by_present_labels <= 1; by_present_labels++) {
        if (!index_before(pairing, by_present_labels))
            return false;
        for (size_t i = 0; i < pairing->seen.count; i++)
            pair_by_id(pairing, i, pairing->seen.items[i].id);
    }
    for (size_t i = 0; i < pairing->seen.count; i++)
        pair_by_former_labels(pairing, i);
    return !pairing->labels.failed;
}

/* The most urgent of each id, unless its host is retired. By urgency. */
static struct finding_list keep_valid(const struct ledger_pass *pass)
{
    struct finding_list all = pass->seen, kept = {all.items, 0};
    if (all.count == 0)
        return kept;
    finding_list_sort_unique(&all);
    for (size_t i = 0; i < all.count; i++)
        if (!retired_since_ms(pass->retired, labels_get(all.items[i].labels, TM_SLICE(LABEL_HOST))))
            kept.items[kept.count++] = all.items[i];
    qsort(kept.items, kept.count, sizeof *kept.items, finding_order_by_urgency);
    return kept;
}

static bool advance_findings(const struct finding_pairing *pairing, const struct ledger_pass *pass,
                             struct ledger *after)
{
    int64_t hold_ms = pass->interval_ms ? TM_MIN(pass->after_ms / 3, 10 * pass->interval_ms) : pass->after_ms / 3;
    struct finding_list *all = &after->findings;
    if (!(all->items = TM_NEW(&after->arena, struct finding, pairing->before.count + pairing->seen.count + 1)))
        return false;
    for (size_t i = 0; i < pairing->seen.count; i++)
        all->items[all->count++] = lifecycle_seen(pairing->partners[i], pairing->seen.items[i], pass->now_ms, hold_ms);
    for (size_t i = 0; i < pairing->before.count; i++) {
        struct finding finding = pairing->before.items[i];
        if (pairing->is_taken[i])
            continue;
        if (!finding.resolved_ms && !(pass->unjudged_kinds & 1U << finding.kind)) {
            finding = lifecycle_absent(finding, pass->now_ms, hold_ms);
            if (finding.resolved_ms && !drop_countdown(&finding, &after->arena))
                return false;
        }
        all->items[all->count++] = finding;
    }
    return true;
}

/* Keeps what the next pass or the database still needs. */
static bool settle_findings(const struct ledger_pass *pass, struct ledger *after)
{
    size_t kept = 0;
    for (size_t i = 0; i < after->findings.count; i++) {
        struct finding finding = after->findings.items[i];
        if (finding.sightings >= LIFECYCLE_CONFIRMED && !finding.muted_by)
            finding.heard_ms = pass->now_ms;
        finding.examination.is_news = false;
        finding.muted_by = 0;
        bool is_recent = llabs(pass->now_ms - finding.resolved_ms) < ledger_memory_ms(pass->after_ms);
        if (finding.resolved_ms && !finding.event && !(finding.heard_ms && is_recent))
            continue;
        if (!move_finding(&finding, &after->arena))
            return false;
        after->findings.items[kept++] = finding;
    }
    after->findings.count = kept;
    return true;
}

static enum tm_status advance(const struct ledger *before, const struct ledger_pass *pass,
                              struct finding_pairing *pairing, struct tm_arena *scratch, struct ledger *after,
                              struct tm_error *err)
{
    if (!(pairing->before.items = TM_NEW(scratch, struct finding, before->findings.count + 1)))
        return tm_fail_memory(err);
    for (size_t i = 0; i < before->findings.count; i++) {
        struct finding *finding = &pairing->before.items[pairing->before.count++];
        *finding = before->findings.items[i];
        finding->event = before->is_unsaved ? finding->event : NULL;
    }
    if (!pair(pairing, scratch) || !advance_findings(pairing, pass, after))
        return tm_fail_memory(err);
    if (pass->audience) {
        mutes_mark(pass->mutes, after->findings);
        struct notices_pass telling = {.now_ms = pass->now_ms,
                                       .memory_ms = ledger_memory_ms(pass->after_ms),
                                       .calm_ms = 4 * pass->after_ms,
                                       .audience = pass->audience,
                                       .keeps_forgotten = before->is_unsaved};
        TM_TRY(notices_advance(before->notices, after->findings, &telling, &after->arena, &after->notices, err));
    }
    return settle_findings(pass, after) ? TM_OK : tm_fail_memory(err);
}

enum tm_status ledger_advance(const struct ledger *before, const struct ledger_pass *pass, struct ledger *after,
                              struct tm_error *err)
{
    struct tm_arena scratch = {0};
    struct finding_pairing pairing = {.seen = keep_valid(pass)};
    *after = (struct ledger){0};
    enum tm_status status = advance(before, pass, &pairing, &scratch, after, err);
    tm_map_free(&pairing.ids);
    tm_buffer_free(&pairing.labels);
    tm_arena_free(&scratch);
    return status;
}

void ledger_take_sightings(struct ledger_pass *pass, const struct sightings *sightings)
{
    pass->seen = (struct finding_list){sightings->items, 0};
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        pass->seen.count += sightings->of_kind[kind].count;
        pass->unjudged_kinds |= (unsigned)sightings->is_unjudged[kind] << kind;
    }
}

void ledger_release(struct ledger *ledger)
{
    tm_arena_free(&ledger->arena);
    *ledger = (struct ledger){0};
}

enum tm_status ledger_copy_findings(const struct ledger *ledger, bool with_resolved, struct tm_arena *arena,
                                    struct finding_list *out, struct tm_error *err)
{
    *out = (struct finding_list){TM_NEW(arena, struct finding, ledger->findings.count + 1), 0};
    if (!out->items)
        return tm_fail_memory(err);
    for (size_t i = 0; i < ledger->findings.count; i++) {
        struct finding finding = ledger->findings.items[i];
        if (finding.resolved_ms && !with_resolved)
            continue;
        if (!move_finding(&finding, arena))
            return tm_fail_memory(err);
        out->items[out->count++] = finding;
    }
    return TM_OK;
}

enum tm_status ledger_copy_for_detectors(const struct ledger *ledger, struct tm_arena *arena, struct finding_list *out,
                                         struct tm_error *err)
{
    TM_TRY(ledger_copy_findings(ledger, false, arena, out, err));
    for (size_t i = 0; i < out->count; i++)
        out->items[i].id = finding_id_of(out->items[i].kind, out->items[i].labels);
    return TM_OK;
}

struct finding *ledger_find(const struct ledger *ledger, struct tm_slice id)
{
    for (size_t i = 0; i < ledger->findings.count; i++)
        if (tm_slice_is(id, ledger->findings.items[i].id.text))
            return &ledger->findings.items[i];
    return NULL;
}

enum tm_status ledger_resolve_host(struct ledger *ledger, struct tm_slice host, int64_t now_ms, struct tm_error *err)
{
    for (size_t i = 0; i < ledger->findings.count; i++) {
        struct finding *finding = &ledger->findings.items[i];
        if (finding->resolved_ms || !tm_slice_equal(labels_get(finding->labels, TM_SLICE(LABEL_HOST)), host))
            continue;
        *finding = lifecycle_resolve(*finding, now_ms);
        if (!drop_countdown(finding, &ledger->arena))
            return tm_fail_memory(err);
    }
    return TM_OK;
}
