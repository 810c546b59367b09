/* runtime.h: what manages a process's memory, which decides what to read and what to advise. */
#pragma once

#include "common/base/slice.h"

enum runtime {
    RUNTIME_NATIVE,
    RUNTIME_JVM,
    RUNTIME_NODE,
    RUNTIME_PYTHON,
    RUNTIME_GO,
    RUNTIME_RUBY,
    RUNTIME_PHP,
    RUNTIME_PERL,
    RUNTIME_ERLANG,
    RUNTIME_DOTNET,
    RUNTIME_SHELL,
    RUNTIME_COUNT
};

/* As the label `runtime` spells it: "native", "jvm"... */
const char *runtime_name(enum runtime runtime);

/* By an executable's file name, with or without a version, as in python3.11. Go shows only in elf_go_build_id(). */
enum runtime runtime_of_executable(struct tm_slice file_name);
