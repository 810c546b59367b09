/* Types, and what can be known about a node's series before any is read. */
#include "collector/promql/operations.h"
#include "collector/promql/syntax.h"

const char *type_name(enum promql_type type)
{
    static const char *const names[] = {[PROMQL_SCALAR] = "scalar",
                                        [PROMQL_VECTOR] = "instant vector",
                                        [PROMQL_MATRIX] = "range vector",
                                        [PROMQL_STRING] = "string"};
    return names[type];
}

bool grouping_lists(const struct label_grouping *grouping, struct tm_slice name)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (tm_slice_equal(grouping->names[i], name))
            return true;
    return false;
}

static enum tm_status check_selector(struct scanner *scanner, struct node *node)
{
    struct tm_error cause;
    enum tm_status status = selector_check_narrow(node->selector, &cause);
    if (status != TM_OK)
        scanner_report(scanner, node->position, "%s", cause.message);
    node->type = node->timing.width_ms ? PROMQL_MATRIX : PROMQL_VECTOR;
    node->one_name = selector_metric(node->selector).len > 0;
    return status;
}

static enum tm_status check_subquery(struct scanner *scanner, struct node *node)
{
    if (node->args[0]->type != PROMQL_VECTOR)
        return scanner_fail(scanner, node->position, "expected an instant vector before a subquery, got %s",
                            type_name(node->args[0]->type));
    node->type = PROMQL_MATRIX;
    node->one_name = node->args[0]->one_name;
    return TM_OK;
}

static enum promql_type parameter_type(char letter)
{
    return letter == 's'   ? PROMQL_SCALAR
           : letter == 'v' ? PROMQL_VECTOR
           : letter == 'r' ? PROMQL_MATRIX
                           : PROMQL_STRING;
}

static enum tm_status check_arguments(struct scanner *scanner, const struct node *node)
{
    const char *name = node->function->name;
    const char *letters = node->function->parameters;
    size_t listed = strcspn(letters, "?*");
    size_t least = letters[listed] ? listed - 1 : listed;
    size_t most = letters[listed] == '*' ? SIZE_MAX : listed;
    if (node->arg_count < least || node->arg_count > most) {
        bool too_few = node->arg_count < least;
        return scanner_fail(scanner, node->position, "expected %s%zu argument(s) in call to \"%s\", got %zu",
                            least == most ? ""
                            : too_few     ? "at least "
                                          : "at most ",
                            too_few ? least : most, name, node->arg_count);
    }
    for (size_t i = 0; i < node->arg_count; i++) {
        enum promql_type wanted = parameter_type(letters[TM_MIN(i, listed - 1)]);
        if (node->args[i]->type != wanted)
            return scanner_fail(scanner, node->args[i]->position, "expected type %s in call to \"%s\", got %s",
                                type_name(wanted), name, type_name(node->args[i]->type));
    }
    return TM_OK;
}

static enum tm_status check_call(struct scanner *scanner, struct node *node)
{
    const struct function *function = node->function;
    bool negates_scalar = function->run == eval_map && function->map == negate && node->args[0]->type == PROMQL_SCALAR;
    if (!negates_scalar)
        TM_TRY(check_arguments(scanner, node));
    node->type = negates_scalar || function->flags & GIVES_SCALAR ? PROMQL_SCALAR : PROMQL_VECTOR;

    bool takes_one_name = true;
    for (size_t i = 0; i < node->arg_count; i++) {
        takes_one_name &= node->args[i]->one_name;
        if (function->flags & REWRITES && tm_slice_is(node->args[i]->string, LABEL_METRIC_NAME))
            takes_one_name = false;
    }
    if (function->flags & AGGREGATES) {
        bool keeps_name = function->flags & KEEPS_NAME ||
                          (!node->grouping.excludes && grouping_lists(&node->grouping, TM_SLICE(LABEL_METRIC_NAME)));
        node->one_name = function->run != eval_count_values && (takes_one_name || !keeps_name);
    } else {
        node->drops_name = !(function->flags & KEEPS_NAME);
        node->one_name = takes_one_name || node->drops_name;
        node->may_collide = function->flags & REWRITES || (node->drops_name && !takes_one_name);
    }
    node->ordered |= (function->flags & ORDERS) != 0;
    return TM_OK;
}

static const char *fault_in_binary(const struct node *node)
{
    const struct binary *binary = &node->binary;
    size_t vectors = (node->args[0]->type == PROMQL_VECTOR) + (node->args[1]->type == PROMQL_VECTOR);
    size_t scalars = (node->args[0]->type == PROMQL_SCALAR) + (node->args[1]->type == PROMQL_SCALAR);
    bool compares = binary->op->kind == OPERATOR_COMPARISON;
    if (vectors + scalars != 2)
        return "expected a scalar or an instant vector on each side of";
    if (binary->gives_bool && !compares)
        return "expected a comparison before the bool modifier, got";
    if (compares && scalars == 2 && !binary->gives_bool)
        return "comparisons between scalars must use the bool modifier, expected it after";
    if (vectors != 2 && (!binary->op->apply || node->grouping.count))
        return "series can only be matched with series, expected an instant vector on each side of";
    if (!binary->op->apply && binary->cardinality != ONE_TO_ONE)
        return "no group_left or group_right is allowed with";
    for (size_t i = 0; !node->grouping.excludes && i < binary->included.count; i++)
        if (grouping_lists(&node->grouping, binary->included.names[i]))
            return "a label must not be in both the on and the group list of";
    return NULL;
}

static enum tm_status check_binary(struct scanner *scanner, struct node *node)
{
    const struct binary *binary = &node->binary;
    const char *fault = fault_in_binary(node);
    if (fault)
        return scanner_fail(scanner, node->position, "%s \"%s\"", fault, binary->op->symbol);

    const struct node *left = node->args[0];
    const struct node *right = node->args[1];
    bool each_one_name = left->one_name && right->one_name;
    bool loses_name = binary->op->kind == OPERATOR_ARITHMETIC || binary->gives_bool;
    node->type = left->type == PROMQL_SCALAR && right->type == PROMQL_SCALAR ? PROMQL_SCALAR : PROMQL_VECTOR;
    if (binary->op->kind == OPERATOR_OR) {
        node->may_collide = true;
    } else if (!binary->op->apply) {
        node->one_name = left->one_name;
    } else {
        bool matches = left->type == PROMQL_VECTOR && right->type == PROMQL_VECTOR;
        bool on_all_labels = node->grouping.excludes && !node->grouping.count && !binary->included.count;
        bool takes_name = grouping_lists(&binary->included, TM_SLICE(LABEL_METRIC_NAME));
        node->drops_name = binary->gives_bool || (loses_name && !takes_name);
        node->one_name = node->drops_name || (each_one_name && !takes_name);
        node->may_collide = matches ? !on_all_labels || !each_one_name : loses_name && !each_one_name;
    }
    return TM_OK;
}

static enum tm_status check_kind(struct scanner *scanner, struct node *node)
{
    switch (node->kind) {
    case NODE_SELECTOR:
        return check_selector(scanner, node);
    case NODE_SUBQUERY:
        return check_subquery(scanner, node);
    case NODE_CALL:
        return check_call(scanner, node);
    case NODE_BINARY:
        return check_binary(scanner, node);
    default:
        node->type = node->kind == NODE_NUMBER ? PROMQL_SCALAR : PROMQL_STRING;
        node->one_name = true;
        return TM_OK;
    }
}

static bool is_nameless(const struct node *node)
{
    if (node->drops_name || node->type == PROMQL_SCALAR)
        return true;
    if (node->kind == NODE_SELECTOR || tm_slice_is(node->string, LABEL_METRIC_NAME))
        return false;
    const struct binary_operator *op = node->binary.op;
    size_t sources = op && (op->kind == OPERATOR_AND || op->kind == OPERATOR_UNLESS) ? 1 : node->arg_count;
    for (size_t i = 0; i < sources; i++)
        if (!node->args[i]->nameless)
            return false;
    return true;
}

enum tm_status check_node(struct scanner *scanner, struct node *node)
{
    node->height = 1;
    for (size_t i = 0; i < node->arg_count; i++) {
        node->height = TM_MAX(node->height, node->args[i]->height + 1);
        node->ordered |= node->args[i]->ordered;
    }
    /* A chain of operators is parsed in a loop, but evaluated by recursion. */
    if (node->height > PROMQL_MAX_DEPTH)
        return scanner_fail(scanner, node->position, TOO_DEEP, PROMQL_MAX_DEPTH);

    TM_TRY(check_kind(scanner, node));
    node->nameless = is_nameless(node);
    return TM_OK;
}
