/* The binary operators. */
#include <ctype.h>
#include <math.h>

#include "collector/promql/syntax.h"

#define DEFINE_OPERATOR(name, symbol)             \
    static double name(double left, double right) \
    {                                             \
        return left symbol right;                 \
    }

DEFINE_OPERATOR(add, +)
DEFINE_OPERATOR(subtract, -)
DEFINE_OPERATOR(multiply, *)
DEFINE_OPERATOR(divide, /)
DEFINE_OPERATOR(equal, ==)
DEFINE_OPERATOR(unequal, !=)
DEFINE_OPERATOR(at_most, <=)
DEFINE_OPERATOR(at_least, >=)
DEFINE_OPERATOR(less, <)
DEFINE_OPERATOR(greater, >)

/* A symbol comes before any other that it starts with. */
static const struct binary_operator operators[] = {
    {"or", 1, OPERATOR_OR, NULL},
    {"and", 2, OPERATOR_AND, NULL},
    {"unless", 2, OPERATOR_UNLESS, NULL},
    {"==", 3, OPERATOR_COMPARISON, equal},
    {"!=", 3, OPERATOR_COMPARISON, unequal},
    {"<=", 3, OPERATOR_COMPARISON, at_most},
    {">=", 3, OPERATOR_COMPARISON, at_least},
    {"<", 3, OPERATOR_COMPARISON, less},
    {">", 3, OPERATOR_COMPARISON, greater},
    {"+", 4, OPERATOR_ARITHMETIC, add},
    {"-", 4, OPERATOR_ARITHMETIC, subtract},
    {"*", 5, OPERATOR_ARITHMETIC, multiply},
    {"/", 5, OPERATOR_ARITHMETIC, divide},
    {"%", 5, OPERATOR_ARITHMETIC, fmod},
    {"atan2", 5, OPERATOR_ARITHMETIC, atan2},
    {"^", PRECEDENCE_POWER, OPERATOR_ARITHMETIC, pow},
};

const struct binary_operator *take_operator(struct scanner *scanner)
{
    for (size_t i = 0; i < TM_COUNT(operators); i++) {
        const char *symbol = operators[i].symbol;
        if (isalpha((unsigned char)symbol[0]) ? scanner_take_keyword(scanner, symbol) : scanner_take(scanner, symbol))
            return &operators[i];
    }
    return NULL;
}
