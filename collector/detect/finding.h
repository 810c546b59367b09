/* finding.h: one kind of trouble with one set of labels. */
#pragma once

#include "collector/detect/kinds.h"
#include "common/base/arena.h"
#include "common/prom/matchers.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITIES };

/* A hash, as 16 hex digits. */
struct finding_id {
    char text[17];
};

/* A look into a leaking process, by `tidemark why` on its host. */
struct examination {
    const char *member;   /* the answer, as a member for the evidence: "why":{...} or "why_error":"..." */
    const char *sentence; /* the same for the summary */
    bool is_news;
    /* Until it is answered. */
    int asks;
    int64_t asked_ms;
    int64_t pid;
};

/* Everything it points to is borrowed, as a rule from an arena. */
struct finding {
    struct finding_id id;
    enum finding_kind kind;
    struct tm_slice labels; /* packed; never those of one run, such as a pid */
    enum severity severity;

    const char *summary;
    const char *outlook; /* a further sentence, about what is to come; dropped when it resolves. May be NULL */
    const char *advice;
    const char *command;     /* the part of the advice to paste; NULL or empty without one */
    const char *evidence;    /* a JSON object */
    const char *chart;       /* likewise */
    double seconds_to_limit; /* 0: none is known */
    int64_t processes;       /* how many are affected, where that is known */

    /* The limit that it is heading for, and who sets that. Only within a pass, so that one cause is told once. */
    const struct limit *limit;
    struct tm_slice limit_labels;

    int64_t since_ms; /* when the trouble began */
    int64_t updated_ms;

    /* Detectors leave the rest to collector/findings/. */
    int64_t opened_ms;
    int64_t worsened_ms;          /* when its severity last rose, or 0 */
    int64_t fading_ms;            /* since when it has been absent or milder than its severity says, or 0 */
    int64_t resolved_ms;          /* 0 while open */
    struct tm_slice first_labels; /* those of which its id is the hash, if it has gained some since; else empty */
    int sightings;                /* the passes running that have seen it at warning or above */
    int64_t heard_ms;  /* the last earlier pass in which it had enough of them to tell people, and no mute; or 0 */
    const char *event; /* a literal for its history, until that is saved; else NULL */
    int64_t muted_by;  /* a mute's id, once mutes_mark() has looked */
    struct examination examination;
};

struct finding_list {
    struct finding *items;
    size_t count;
};

const char *severity_name(enum severity severity);
bool severity_parse(struct tm_slice name, enum severity *out);
/* "open", "muted" or "resolved". */
const char *finding_state_name(const struct finding *finding);

struct finding_id finding_id_of(enum finding_kind kind, struct tm_slice labels);

enum finding_kind finding_family(enum finding_kind kind);

#define FINDING_OWN_FIELDS "kind,severity,id"

/* A label's value, where those count as labels. A label of such a name is reached as `exported_kind` and so on. */
struct tm_slice finding_label(const struct finding *finding, struct tm_slice name);
/* As selector_parse, but refuses one that no finding could ever match for a misspelt kind or severity. */
enum tm_status finding_parse_selector(struct tm_slice text, struct tm_arena *arena, struct selector *out,
                                      struct tm_error *err);
/* Tests those. A selector's metric name may be a kind; that of one of Tidemark's series is passed over. */
enum tm_status finding_test(const struct finding *finding, struct selector selector, bool *matches,
                            struct tm_error *err);

/* For qsort: open ones by severity and then the soonest limit; after them resolved ones, the latest first. */
int finding_order_by_urgency(const void *a, const void *b);
/* Sorts by id, and keeps the most urgent of each. */
void finding_list_sort_unique(struct finding_list *list);
