/* Two machines, or two reporters, send under one host name. */
#include <stdlib.h>

#include "collector/detect/pass.h"
#include "collector/fleet/name_clash.h"

/* Samples from a machine whose clock is behind are mixed into the past. That they still come shows only from one pass
 * to the next, as the end of the mixed stretch moves on. */
struct mixing {
    int64_t last_ms;
    int64_t moved_ms; /* when last_ms was last seen to move; 0: never */
};

struct mixings {
    struct tm_map hosts;
    struct mixing *items; /* numbered as the hosts are */
};

static void forget(void *memory)
{
    struct mixings *mixings = memory;
    if (!mixings)
        return;
    tm_map_free(&mixings->hosts);
    free(mixings->items);
    free(mixings);
}

static struct mixing follow(const struct pass *pass, const struct name_clash *clash)
{
    const struct mixings *before = *pass->memory;
    size_t at = before ? tm_map_find(&before->hosts, clash->labels) : TM_MAP_NONE;
    if (at == TM_MAP_NONE)
        return (struct mixing){clash->last_ms, pass_find_open(pass, clash->labels) ? pass->now_ms : 0};
    return clash->last_ms > before->items[at].last_ms ? (struct mixing){clash->last_ms, pass->now_ms}
                                                      : before->items[at];
}

static void report(struct pass *pass, const struct name_clash *clash)
{
    struct reader *reader = pass->reader;
    tm_json_put_time(&pass->evidence, "last_mixed_time", clash->last_ms);
    pass_report(
        pass,
        (struct finding){
            .labels = clash->labels,
            .severity = SEVERITY_WARNING,
            .since_ms = clash->first_ms,
            .summary = reader_text(reader, "%s report as %s, so their figures are mixed.",
                                   clash->is_one_machine ? "Two reporters on one machine" : "Two machines",
                                   reader_label(reader, clash->labels, LABEL_HOST)),
            .outlook = "No other trouble can be found on that host meanwhile.",
            .advice = clash->is_one_machine
                          ? "Stop one of the reporters there. One may be a service, and the other a container or a "
                            "test that was left running."
                          : "Give each machine its own name, with its host name or its reporter's --host. Look for "
                            "a cloned machine or a copied config."},
        pass_chart(pass, (struct question){SUBJECT_HOST, QUANTITY_AVAILABLE, .labels = clash->labels}));
}

static void detect(struct pass *pass)
{
    struct name_clashes all = name_clashes_read(pass->fleet, TM_SLICE(""), TM_MAX(24 * pass->after_ms, PASS_SPARSE_MS));
    struct mixings *now = calloc(1, sizeof *now);
    bool whole = now && (now->items = calloc(all.count + 1, sizeof *now->items));
    for (size_t i = 0; whole && i < all.count; i++) {
        whole = tm_map_add(&now->hosts, all.items[i].labels) == i;
        now->items[i] = follow(pass, &all.items[i]);
        /* For that long, the other detectors' shorter windows still hold mixed samples. */
        if (TM_MAX(now->items[i].last_ms, now->items[i].moved_ms) >=
            pass->now_ms - TM_MAX(pass->after_ms, all.items[i].gap_ms * 3))
            report(pass, &all.items[i]);
    }
    bool is_sound = reader_check_memory(pass->reader, whole);
    forget(is_sound ? *pass->memory : now);
    *pass->memory = is_sound ? now : *pass->memory;
}

static const struct evidence_field evidence[] = {
    {"last_mixed_time", "The last sample at which they took turns."},
    {0},
};

const struct detector duplicate_host_detector = {
    .name = "duplicate_host",
    .title = "Duplicate host",
    .opens_when = "two machines report under one name",
    .family = FINDING_DUPLICATE_HOST,
    .cause_labels = "",
    .evidence = evidence,
    .detect = detect,
    .forget = forget,
};
