/* dialect.h: how one exporter spells the quantities, and who they are about.
 *
 * A dialect is applied when reading, so history that is already stored, or is in an engine, works at once. For example,
 * the row {SUBJECT_PROGRAM, QUANTITY_RESIDENT, "namedprocess_namegroup_memory_bytes", "memtype=\"resident\""} and the
 * label {"program", "groupname"} turn
 *
 *     namedprocess_namegroup_memory_bytes{groupname="nginx",instance="web1:9256",job="procs",memtype="resident"}
 *
 * into the resident memory of {host="web1",program="nginx"}. In every other exporter's series, the host is the label
 * `node`, or else `instance` without its port, or else the `host` of the reporter that relayed it. A pod's workload is
 * that of its owner. */
#pragma once

#include "model/quantity.h"
#include "model/series.h"
#include "model/subject.h"

#define DIALECT_NODE "node"
#define DIALECT_INSTANCE "instance"
#define DIALECT_JOB "job"

/* Rows of one dialect for the same quantity are added up. Series of one row that give the same labels count once, as
 * when a target is scraped twice. */
struct dialect_series {
    enum subject subject;
    enum quantity quantity;
    const char *metric;   /* NULL: `own` names it */
    const char *matchers; /* besides the dialect's; may be NULL */
    const char *parts;    /* a label: series that differ in it are added up. May be NULL */
    enum metric_id own;
    bool is_subtracted;
    bool zero_is_none;   /* as is a value below zero, or one that spells "unlimited" */
    bool is_counted;     /* each series counts as 1 */
    const char *runtime; /* for the label of that name */
};

struct dialect_label {
    const char *name;
    const char *theirs;
};

struct dialect {
    const char *name;
    const char *title;
    const struct dialect_series *series; /* ended by a zeroed row */
    const struct dialect_label *labels;  /* likewise; NULL when they need no translation */
    const char *matchers;                /* for all its series; may be NULL */

    bool adds_up_to_programs; /* it has rows for processes alone, and a program is the sum of its processes */
    bool restarts_overlap;    /* the series of an ended run lingers beside that of the next, which is smaller */
    bool runs_elsewhere;      /* its own address says nothing of the host */
};

/* Ended by NULL. Where two describe one thing, the earlier one counts. Tidemark's own is the first. */
extern const struct dialect *const dialects[];
extern const struct dialect dialect_tidemark;

const char *dialect_metric(const struct dialect_series *series);
/* Whether the row gives that quantity of that subject. */
bool dialect_gives(const struct dialect *dialect, const struct dialect_series *series, enum subject subject,
                   enum quantity quantity);
/* Whether any row does. */
bool dialect_knows(const struct dialect *dialect, enum subject subject, enum quantity quantity);
/* The exporter's name for one of our labels, or NULL. */
const char *dialect_their_label(const struct dialect *dialect, struct tm_slice name);
/* The host that an exporter's packed labels name. */
struct tm_slice dialect_host(struct tm_slice labels);
struct tm_slice dialect_without_port(struct tm_slice instance);

/* What may be the host of a series. Those that play no part in it are empty. */
struct host_names {
    struct tm_slice host, node, address;
    bool goes_by_host; /* else by either of the others, and a `host` is only the reporter that relayed it */
};

struct host_names dialect_host_names(struct tm_slice labels);
bool host_names_include(struct host_names names, struct tm_slice host);

/* A series of each pod from the host that it runs on, one that names its owner, and that one's labels. */
#define DIALECT_POD_HOSTS "container_memory_rss"
#define DIALECT_POD_OWNERS "kube_pod_owner"
#define DIALECT_OWNER_KIND "owner_kind"
#define DIALECT_OWNER_NAME "owner_name"
/* The Deployment behind a ReplicaSet, the CronJob behind a Job, or else the owner. Empty for a pod without one. */
struct tm_slice dialect_workload_of_owner(struct tm_slice kind, struct tm_slice name);
