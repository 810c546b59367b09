/* Recursive descent, with precedence climbing for the operators.
 *
 *     expression = unary { operator modifiers unary }
 *     unary      = ("+" | "-") expression-of-powers | primary { "[" range "]" | "offset" duration | "@" time }
 *     primary    = number | string | "(" expression ")" | call | selector
 */
#include "collector/promql/operations.h"
#include "collector/promql/syntax.h"

static enum tm_status parse_binary(struct scanner *scanner, int least_precedence, size_t depth, struct node **out);

static enum tm_status new_node(struct scanner *scanner, enum node_kind kind, const char *position, size_t arg_count,
                               struct node **out)
{
    struct node *node = TM_NEW(scanner->arena, struct node, 1);
    struct node **args = TM_NEW(scanner->arena, struct node *, arg_count);
    if (!node || !args)
        return tm_fail_memory(scanner->err);
    *node = (struct node){.kind = kind, .position = position, .args = args, .arg_count = arg_count};
    *out = node;
    return TM_OK;
}

/* Puts a new node with one argument in the place of that argument. */
static enum tm_status wrap_node(struct scanner *scanner, enum node_kind kind, const char *position, struct node **node)
{
    struct node *inner = *node;
    TM_TRY(new_node(scanner, kind, position, 1, node));
    (*node)->args[0] = inner;
    return TM_OK;
}

static enum tm_status parse_arguments(struct scanner *scanner, size_t depth, struct node *call)
{
    TM_TRY(scanner_require(scanner, "("));
    if (scanner_take(scanner, ")"))
        return TM_OK;
    size_t capacity = 0;
    do {
        if (call->arg_count == MAX_ARGUMENTS)
            return scanner_fail(scanner, scanner_position(scanner), "more than the limit of %d arguments",
                                MAX_ARGUMENTS);
        if (call->arg_count == capacity) {
            capacity = 2 * capacity + 2;
            struct node **args = TM_NEW(scanner->arena, struct node *, capacity);
            if (!args)
                return tm_fail_memory(scanner->err);
            call->args = memcpy(args, call->args, call->arg_count * sizeof(struct node *));
        }
        TM_TRY(parse_binary(scanner, 0, depth, &call->args[call->arg_count++]));
    } while (scanner_take(scanner, ","));
    return scanner_take(scanner, ")") ? TM_OK : scanner_unexpected(scanner, "\",\" or \")\"");
}

/* Takes "by (...)" or "without (...)", or their like under other names, if one comes next. */
static enum tm_status parse_grouping(struct scanner *scanner, const char *including, const char *excluding,
                                     struct label_grouping *grouping)
{
    bool excludes = scanner_take_keyword(scanner, excluding);
    if (!excludes && !scanner_take_keyword(scanner, including))
        return TM_OK;
    grouping->excludes = excludes;
    return parse_label_list(scanner, grouping);
}

static enum tm_status parse_call(struct scanner *scanner, size_t depth, struct node **out)
{
    struct tm_slice name = scanner_take_name(scanner, true);
    const struct function *function = find_function(name);
    if (!function && why_unsupported(name))
        return scanner_fail(scanner, name.ptr, "%.*s is not supported: %s", TM_SLICE_ARG(name), why_unsupported(name));
    if (!function)
        return scanner_fail(scanner, name.ptr, "unknown function with name \"%.*s\"", TM_SLICE_ARG(name));

    TM_TRY(new_node(scanner, NODE_CALL, name.ptr, 0, out));
    struct node *call = *out;
    call->function = function;
    if (function->flags & AGGREGATES)
        TM_TRY(parse_grouping(scanner, "by", "without", &call->grouping));
    TM_TRY(parse_arguments(scanner, depth, call));
    if (function->flags & AGGREGATES && !call->grouping.names)
        TM_TRY(parse_grouping(scanner, "by", "without", &call->grouping));
    return TM_OK;
}

/* A function's name is an ordinary metric name unless its arguments or its grouping follow. */
static bool at_call(struct scanner ahead)
{
    struct tm_slice name = scanner_take_name(&ahead, true);
    if (!name.len || scanner_peek(&ahead) == '(')
        return name.len > 0;
    return (scanner_take_keyword(&ahead, "by") || scanner_take_keyword(&ahead, "without")) &&
           (find_function(name) || why_unsupported(name));
}

static bool at_reserved_word(struct scanner ahead)
{
    static const char *const words[] = {"atan2", "bool", "group_left", "group_right", "ignoring", "on"};
    for (size_t i = 0; i < TM_COUNT(words); i++)
        if (scanner_take_keyword(&ahead, words[i]))
            return true;
    return false;
}

static enum tm_status parse_primary(struct scanner *scanner, size_t depth, struct node **out)
{
    const char *position = scanner_position(scanner);
    struct scanner ahead = *scanner;
    if (scanner_take(scanner, "(")) {
        TM_TRY(parse_binary(scanner, 0, depth, out));
        (*out)->bracketed = true;
        return scanner_take(scanner, ")") ? TM_OK : scanner_unexpected(scanner, "an operator or \")\"");
    }
    if (at_number(scanner)) {
        TM_TRY(new_node(scanner, NODE_NUMBER, position, 0, out));
        TM_TRY(parse_number(scanner, &(*out)->number));
    } else if (scanner_at_string(scanner)) {
        TM_TRY(new_node(scanner, NODE_STRING, position, 0, out));
        TM_TRY(scanner_string(scanner, &(*out)->string));
    } else if (at_reserved_word(ahead) || (scanner_peek(scanner) != '{' && !scanner_take_name(&ahead, true).len)) {
        return scanner_unexpected(scanner, "an expression");
    } else if (at_call(*scanner)) {
        TM_TRY(parse_call(scanner, depth, out));
    } else {
        TM_TRY(new_node(scanner, NODE_SELECTOR, position, 0, out));
        TM_TRY(selector_scan(scanner, &(*out)->selector));
    }
    return check_node(scanner, *out);
}

static enum tm_status parse_brackets(struct scanner *scanner, const char *position, struct node **node)
{
    struct timing timing = {0};
    TM_TRY(parse_range(scanner, &timing));
    const struct timing *old = &(*node)->timing;
    if (timing.step_ms)
        TM_TRY(wrap_node(scanner, NODE_SUBQUERY, position, node));
    else if ((*node)->kind != NODE_SELECTOR || (*node)->bracketed || old->width_ms)
        return scanner_fail(scanner, position, "a range may follow only a selector, expected a subquery such as [5m:]");
    else if (old->has_offset || old->pin)
        return scanner_fail(scanner, position, "expected the range before offset and @");
    (*node)->timing = timing;
    return check_node(scanner, *node);
}

static enum tm_status check_modifier(struct scanner *scanner, const char *position, const char *name,
                                     const struct node *node, bool is_set)
{
    if ((node->kind != NODE_SELECTOR && node->kind != NODE_SUBQUERY) || node->bracketed)
        return scanner_fail(scanner, position, "%s must follow a selector, a range or a subquery", name);
    return is_set ? scanner_fail(scanner, position, "%s may not be set twice", name) : TM_OK;
}

static enum tm_status parse_suffixes(struct scanner *scanner, struct node **node)
{
    for (;;) {
        const char *position = scanner_position(scanner);
        struct timing *timing = &(*node)->timing;
        if (scanner_take(scanner, "[")) {
            TM_TRY(parse_brackets(scanner, position, node));
        } else if (scanner_take_keyword(scanner, "offset")) {
            TM_TRY(check_modifier(scanner, position, "offset", *node, timing->has_offset));
            TM_TRY(parse_offset(scanner, &timing->offset_ms));
            timing->has_offset = true;
        } else if (scanner_take(scanner, "@")) {
            TM_TRY(check_modifier(scanner, position, "@", *node, timing->pin != PIN_NONE));
            TM_TRY(parse_pin(scanner, timing));
        } else if (scanner_take_keyword(scanner, "anchored") || scanner_take_keyword(scanner, "smoothed")) {
            return scanner_fail(scanner, position,
                                "anchored and smoothed selectors are experimental and not supported");
        } else {
            return TM_OK;
        }
    }
}

static enum tm_status parse_unary(struct scanner *scanner, size_t depth, struct node **out)
{
    static const struct function negation = {"unary minus", "v", eval_map, 0, {.map = negate}};
    const char *position = scanner_position(scanner);
    bool negative = scanner_take(scanner, "-");
    if (!negative && !scanner_take(scanner, "+")) {
        TM_TRY(parse_primary(scanner, depth, out));
        return parse_suffixes(scanner, out);
    }
    TM_TRY(parse_binary(scanner, PRECEDENCE_POWER, depth, out));
    if ((*out)->type != PROMQL_SCALAR && (*out)->type != PROMQL_VECTOR)
        return scanner_fail(scanner, position, "expected a scalar or an instant vector after a sign, got %s",
                            type_name((*out)->type));
    if (!negative)
        return TM_OK;
    TM_TRY(wrap_node(scanner, NODE_CALL, position, out));
    (*out)->function = &negation;
    return check_node(scanner, *out);
}

static enum tm_status parse_modifiers(struct scanner *scanner, struct node *node)
{
    struct binary *binary = &node->binary;
    if (scanner->rest.len && scanner->rest.ptr[0] == '/' && binary->op->kind == OPERATOR_COMPARISON)
        return scanner_fail(scanner, node->position, "</ and >/ trim native histograms, which are not supported");
    binary->gives_bool = scanner_take_keyword(scanner, "bool");
    node->grouping.excludes = true;
    TM_TRY(parse_grouping(scanner, "on", "ignoring", &node->grouping));
    if (!node->grouping.names)
        return TM_OK;
    binary->cardinality = scanner_take_keyword(scanner, "group_left")    ? GROUP_LEFT
                          : scanner_take_keyword(scanner, "group_right") ? GROUP_RIGHT
                                                                         : ONE_TO_ONE;
    bool lists_labels = binary->cardinality != ONE_TO_ONE && scanner_peek(scanner) == '(';
    return lists_labels ? parse_label_list(scanner, &binary->included) : TM_OK;
}

static enum tm_status parse_binary(struct scanner *scanner, int least_precedence, size_t depth, struct node **out)
{
    if (++depth > PROMQL_MAX_DEPTH)
        return scanner_fail(scanner, scanner_position(scanner), TOO_DEEP, PROMQL_MAX_DEPTH);
    TM_TRY(parse_unary(scanner, depth, out));
    for (;;) {
        const char *position = scanner_position(scanner);
        struct tm_slice before = scanner->rest;
        const struct binary_operator *op = take_operator(scanner);
        if (!op || op->precedence < least_precedence) {
            scanner->rest = before;
            return TM_OK;
        }
        struct node *node = NULL;
        TM_TRY(new_node(scanner, NODE_BINARY, position, 2, &node));
        node->binary.op = op;
        node->args[0] = *out;
        TM_TRY(parse_modifiers(scanner, node));
        bool leans_right = op->precedence == PRECEDENCE_POWER;
        TM_TRY(parse_binary(scanner, op->precedence + !leans_right, depth, &node->args[1]));
        TM_TRY(check_node(scanner, node));
        *out = node;
    }
}

enum tm_status parse_expression(struct scanner *scanner, struct node **out)
{
    if (scanner->text.len > PROMQL_MAX_LENGTH)
        return tm_fail(scanner->err, TM_INVALID, "the expression is longer than the limit of %d bytes",
                       PROMQL_MAX_LENGTH);
    TM_TRY(parse_binary(scanner, 0, 0, out));
    return scanner_at_end(scanner) ? TM_OK : scanner_unexpected(scanner, "an operator or the end of the expression");
}
