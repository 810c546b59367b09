/* interpreters.h: what an interpreter runs, from its command line. Slices point into that.
 *
 * Arguments hold passwords, and no list of options is ever complete. So an argument becomes a name only when it is
 * shown to be a script, jar, class or module. In
 *
 *     node --new-option hunter2 app.js
 *
 * hunter2 follows an option that may take a value, has no ending of Node's and is no script's file, so it is passed
 * over. app.js has such an ending. The lists of options only spare that doubt; nothing leaks where they fall short. */
#pragma once

#include "common/proc/runtime.h"
#include "reporter/naming/command_line.h"

struct interpreter_subject {
    struct tm_slice text; /* empty when no argument is shown to be one */
    bool is_path;         /* of a script or jar; else it is the name of a module, class or Erlang node */
    struct tm_slice rest; /* the arguments after it */
};

/* Whether the first argument of such a program says what it runs. */
bool interpreter_exists(enum runtime runtime);
struct interpreter_subject interpreter_subject(enum runtime runtime, const struct command_line *command);

/* Whether it could be a module or a class: words joined by dots. */
bool interpreter_is_dotted_name(struct tm_slice text);
