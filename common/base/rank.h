/* rank.h: the value of one rank, without sorting. */
#pragma once

#include <stddef.h>

/* Reorders the values so that nothing before values[rank] is higher, and nothing after it is lower. Linear time. */
void tm_select_rank(double *values, size_t count, size_t rank);
