/* An Erlang process that holds much of its node's memory and does no work. Erlang collects a process's garbage only
 * while it works, so this one will never give any back. */
#include <ctype.h>

#include "collector/detect/pass.h"

#define LEAST_BYTES (32 * MIB)
#define LEAST_SHARE 0.1
/* Being asked about itself can cost a process a few. */
#define IDLE_REDUCTIONS_A_SAMPLE 10
#define LONG_MAILBOX 1000

enum { SEARCH_STEPS = 256, SEARCH_FACTOR = 16 };

struct hog {
    struct tm_slice labels;
    double bytes, node_bytes;
    int64_t idle_since_ms;
};

/* The time of the first of the newest points between which it did no work. */
static int64_t idle_since_ms(struct tm_points reductions, double allowance)
{
    size_t i = reductions.count - 1;
    while (i > 0 && fabs(reductions.values[i] - reductions.values[i - 1]) <= allowance)
        i--;
    return reductions.times_ms[i];
}

/* Looks ever further back, and ever more coarsely, for as long as it finds the process idle throughout. */
static bool find_idle_since(struct pass *pass, struct hog *hog)
{
    int64_t span_ms = 2 * pass->after_ms + PASS_SPARSE_MS;
    struct tm_points points =
        fleet_samples(pass->fleet, SUBJECT_ERLANG_PROCESS, QUANTITY_REDUCTIONS, hog->labels, span_ms);
    if (points.count < 3)
        return false;
    hog->idle_since_ms = idle_since_ms(points, IDLE_REDUCTIONS_A_SAMPLE);
    if (points_recent(points_from(points, hog->idle_since_ms), pass->after_ms, 3).count == 0)
        return false;
    double allowance_a_ms = IDLE_REDUCTIONS_A_SAMPLE * (double)points.count / (double)points_span_ms(points);
    while (points.count && hog->idle_since_ms <= points.times_ms[0] && span_ms < pass_horizon_ms(pass)) {
        span_ms *= SEARCH_FACTOR;
        struct question steps = {SUBJECT_ERLANG_PROCESS, QUANTITY_REDUCTIONS, .labels = hog->labels,
                                 .step_ms = span_ms / SEARCH_STEPS, .steps = SEARCH_STEPS};
        points = readings_points(fleet_ask(pass->fleet, steps), hog->labels);
        int64_t earlier_ms = points.count ? idle_since_ms(points, allowance_a_ms * (double)steps.step_ms) : INT64_MAX;
        if (earlier_ms >= hog->idle_since_ms)
            break;
        hog->idle_since_ms = earlier_ms;
    }
    return true;
}

static bool is_pid(const char *name)
{
    size_t length = strlen(name);
    return length > 2 && name[0] == '<' && name[length - 1] == '>' && strspn(name + 1, "0123456789.") == length - 2;
}

/* A registered name may hold any character, and someone will paste this into a shell on their node. */
static const char *atom_of(struct reader *reader, const char *name)
{
    static const char reserved[] =
        "after,and,andalso,band,begin,bnot,bor,bsl,bsr,bxor,case,catch,cond,div,else,end,fun,"
        "if,let,maybe,not,of,or,orelse,receive,rem,try,when,xor";
    bool is_plain = islower((unsigned char)name[0]) && !label_names_include(reserved, tm_slice_of(name));
    for (const char *c = name; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || *c == '_' || *c == '@';
    if (is_plain)
        return name;
    for (const char *c = name; *c; c++) {
        if (iscntrl((unsigned char)*c))
            tm_buffer_printf(&reader->scratch, "\\x%02x", (unsigned)*c);
        else
            tm_buffer_printf(&reader->scratch, "%s%c", *c == '\'' || *c == '\\' ? "\\" : "", *c);
    }
    return reader_text(reader, "'%s'", reader_take(reader, &reader->scratch).ptr);
}

static void advise(struct reader *reader, const char *name, double messages, struct finding *finding)
{
    const char *process = is_pid(name) ? reader_text(reader, "list_to_pid(\"%s\")", name)
                                       : reader_text(reader, "whereis(%s)", atom_of(reader, name));
    if (messages >= LONG_MAILBOX) {
        finding->command =
            reader_text(reader, "erlang:process_info(%s, [current_stacktrace, message_queue_len]).", process);
        finding->advice = reader_text(
            reader,
            "Collecting its garbage will not help: %.0f unread messages fill its mailbox. Slow the senders, "
            "and see in a shell on the node what it is waiting for:\n%s",
            messages, finding->command);
        return;
    }
    finding->command = reader_text(reader, "erlang:garbage_collect(%s).", process);
    finding->advice = reader_text(
        reader,
        "An idle Erlang process is never collected. If this call, in a shell on the node, frees the memory, have "
        "the process hibernate when idle; if not, the data is still in use.\n%s",
        finding->command);
}

static void report(struct pass *pass, const struct hog *hog)
{
    struct reader *reader = pass->reader;

    const char *name = reader_label(reader, hog->labels, LABEL_PROCESS),
               *node = reader_label(reader, hog->labels, LABEL_NODE);
    double messages = fleet_value(pass->fleet, SUBJECT_ERLANG_PROCESS, QUANTITY_MESSAGES, hog->labels);
    double share = hog->bytes / hog->node_bytes;
    evidence_text(pass, "node", node);
    evidence_text(pass, "process", name);
    evidence_whole(pass, "memory_bytes", hog->bytes);
    evidence_whole(pass, "node_bytes", hog->node_bytes);
    evidence_number(pass, "node_share", share);
    tm_json_put_time(&pass->evidence, "idle_since_time", hog->idle_since_ms);
    evidence_whole(pass, "messages", messages);
    struct finding finding = {.labels = hog->labels, .severity = SEVERITY_WARNING, .since_ms = hog->idle_since_ms};
    finding.summary =
        reader_text(reader, "Erlang process %s of %s%s holds %s%s and has been idle for %s%s.", name, node,
                    naming_on_host(pass->reader, hog->labels), tm_human_bytes(hog->bytes).text,
                    isfinite(share) ? reader_text(reader, ", %.0f%% of the node,", 100 * share) : "",
                    pass_since(pass, hog->idle_since_ms).text,
                    isnan(messages) ? "" : reader_text(reader, ", with %.0f messages in its mailbox", messages));
    advise(reader, name, messages, &finding);
    pass_report(pass, finding,
                pass_chart(pass, (struct question){SUBJECT_ERLANG_PROCESS, QUANTITY_MEMORY, .labels = hog->labels}));
}

static void detect(struct pass *pass)
{
    struct reader *reader = pass->reader;
    const struct readings *large = fleet_now(pass->fleet, SUBJECT_ERLANG_PROCESS, QUANTITY_MEMORY, TM_SLICE(""));
    struct question kinds = {SUBJECT_ERLANG_NODE, QUANTITY_MEMORY, .combine = COMBINE_SUM, .without = LABEL_KIND},
                    total = kinds;
    total.labels = reader_set_label(reader, TM_SLICE(""), LABEL_KIND, TM_SLICE("total"));
    struct readings *totals = fleet_ask(pass->fleet, total), *sums = fleet_ask(pass->fleet, kinds);
    for (const struct history_series *series = large->series; series < large->series + large->count; series++) {
        const struct readings *keep = reader->newest;
        struct hog hog = {.labels = series->labels, .bytes = points_last(series->points)};
        struct tm_slice node = reader_filter(reader, hog.labels, LABELS_WITHOUT, LABEL_PROCESS);
        hog.node_bytes = readings_value(readings_points(totals, node).count ? totals : sums, node);
        if (hog.bytes >= LEAST_BYTES && !(hog.bytes < LEAST_SHARE * hog.node_bytes) && find_idle_since(pass, &hog))
            report(pass, &hog);
        reader_release(reader, keep);
    }
}

static const struct evidence_field evidence[] = {
    {"node", "The Erlang node."},
    {"process", "The process's registered name, or its pid."},
    {"memory_bytes", "What it holds."},
    {"node_bytes", "What the node holds."},
    {"node_share", "Its share of that."},
    {"idle_since_time", "When it last did work."},
    {"messages", "Unread messages in its mailbox."},
    {0},
};

const struct detector idle_hog_detector = {
    .name = "idle_hog",
    .title = "Idle process holding memory",
    .opens_when = "an idle Erlang process holds much of its node's memory",
    .family = FINDING_IDLE_HOG,
    .cause_labels = LABEL_PROCESS,
    .evidence = evidence,
    .detect = detect,
};
