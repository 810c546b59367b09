/* syntax.h: an expression as a tree, with its types checked. */
#pragma once

#include "collector/promql/query_request.h"
#include "common/prom/matchers.h"

struct stage;
struct windows;

enum { MAX_LISTED_LABELS = 256, MAX_ARGUMENTS = 256 };
#define TOO_DEEP "the expression is nested deeper than the limit of %d levels"

enum node_kind {
    NODE_NUMBER,
    NODE_STRING,
    NODE_SELECTOR, /* with a width, a range selector */
    NODE_SUBQUERY,
    NODE_CALL, /* of a function or an aggregation */
    NODE_BINARY,
};

/* The labels that make a group or a match: by(...) and on(...), or without(...) and ignoring(...). */
struct label_grouping {
    const struct tm_slice *names;
    size_t count;
    bool excludes; /* all but these and the metric's name */
};

enum pin { PIN_NONE, PIN_TIME, PIN_START, PIN_END };

/* What may follow a selector, and what makes a subquery: [width:step] offset ... @ ... */
struct timing {
    int64_t width_ms;
    int64_t step_ms;
    int64_t offset_ms;
    bool has_offset;
    enum pin pin;
    int64_t pin_ms;
};

enum operator_kind { OPERATOR_ARITHMETIC, OPERATOR_COMPARISON, OPERATOR_AND, OPERATOR_UNLESS, OPERATOR_OR };

struct binary_operator {
    const char *symbol;
    int precedence;
    enum operator_kind kind;
    double (*apply)(double left, double right); /* a comparison gives 0 or 1 */
};

enum cardinality { ONE_TO_ONE, GROUP_LEFT, GROUP_RIGHT };

struct binary {
    const struct binary_operator *op;
    bool gives_bool;
    enum cardinality cardinality;
    struct label_grouping included; /* the list after group_left or group_right */
};

enum function_flag {
    AGGREGATES = 1,    /* takes by or without */
    KEEPS_NAME = 2,    /* its series keep their metric name */
    REWRITES = 4,      /* it can give two series the same labels */
    ORDERS = 8,        /* the order of its series means something */
    GIVES_SCALAR = 16, /* otherwise an instant vector */
    ONLY_LOWEST = 32,  /* of a window's samples it needs no others, so the store can spare them */
    ONLY_HIGHEST = 64, /* likewise */
    ONLY_LAST = 128,   /* likewise */
    ONLY_ENDS = 256,   /* likewise, but for their count and for where they fall */
};

struct function {
    const char *name;
    /* A letter for each: s scalar, v instant vector, r range vector, t text. A "?" makes the last one optional, and a
     * "*" repeats it any number of times. */
    const char *parameters;
    enum tm_status (*run)(struct stage *stage);
    unsigned flags;
    /* What `run` applies, where several functions share one. */
    union {
        double (*map)(double value);
        double (*map_with)(double value, double first, double second);
        enum tm_status (*over_time)(const struct windows *windows, double *out);
        int variant;
    };
};

struct node {
    enum node_kind kind;
    enum promql_type type;
    const char *position; /* in the expression's text */
    struct node **args;   /* also the operands, and a subquery's expression */
    size_t arg_count;

    double number;
    struct tm_slice string;
    struct selector selector;
    struct timing timing;
    const struct function *function;
    struct label_grouping grouping;
    struct binary binary;

    /* Worked out by typecheck.c. */
    size_t height;
    bool bracketed;
    bool one_name;    /* all of its series have the same metric name, or none has any */
    bool nameless;    /* none has any */
    bool drops_name;  /* from each series that it gives */
    bool may_collide; /* it may give the same labels twice */
    bool ordered;
};

/* parse.c. The tree lives in the scanner's arena. */
enum tm_status parse_expression(struct scanner *scanner, struct node **out);

/* literals.c */
bool at_number(struct scanner *scanner);
/* A duration counts as its seconds. */
enum tm_status parse_number(struct scanner *scanner, double *out);
/* What follows a "[", up to the "]". step_ms is set only for a subquery. */
enum tm_status parse_range(struct scanner *scanner, struct timing *timing);
enum tm_status parse_offset(struct scanner *scanner, int64_t *out_ms);
/* What follows an "@". */
enum tm_status parse_pin(struct scanner *scanner, struct timing *timing);
/* (a, b, "c.d") */
enum tm_status parse_label_list(struct scanner *scanner, struct label_grouping *grouping);

/* typecheck.c. Checks a node whose arguments are checked already, and fills in its type and what follows from it. */
enum tm_status check_node(struct scanner *scanner, struct node *node);
const char *type_name(enum promql_type type);
bool grouping_lists(const struct label_grouping *grouping, struct tm_slice name);

/* functions.c. Aggregations are found in any letter case. */
const struct function *find_function(struct tm_slice name);
/* For a name that Prometheus knows and we leave out, the reason; else NULL. */
const char *why_unsupported(struct tm_slice name);

/* operators.c. Takes the next token if it is an operator. */
const struct binary_operator *take_operator(struct scanner *scanner);
enum { PRECEDENCE_POWER = 6 };
