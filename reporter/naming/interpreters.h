/* interpreters.h: what an interpreter runs, from its command line. No I/O; slices point into the command line. */
#pragma once

#include "common/base/slice.h"

struct interpreter;

/* By an executable's file name, with or without a version, as in python3.11. NULL for any other program. */
const struct interpreter *interpreter_find(struct tm_slice file_name);

/* The path of the script or jar, or the name of the module, class or Erlang node. `arguments` follow the first, and
 * each ends in a NUL. Empty for code that is given inline or on standard input: that could hold secrets. */
struct tm_slice interpreter_subject(const struct interpreter *interpreter, struct tm_slice arguments);
