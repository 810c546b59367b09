#include "common/proc/runtime.h"

#include "common/proc/fields.h"

static const struct {
    const char *name;
    const char *executables;
} runtimes[RUNTIME_COUNT] = {
    [RUNTIME_NATIVE] = {"native", ""},
    [RUNTIME_JVM] = {"jvm", "java jsvc"},
    [RUNTIME_NODE] = {"node", "node nodejs"},
    [RUNTIME_PYTHON] = {"python", "python pypy platform-python"},
    [RUNTIME_GO] = {"go", ""},
    [RUNTIME_RUBY] = {"ruby", "ruby"},
    [RUNTIME_PHP] = {"php", "php php-fpm php-cgi"},
    [RUNTIME_PERL] = {"perl", "perl"},
    [RUNTIME_ERLANG] = {"erlang", "beam beam.smp"},
    [RUNTIME_DOTNET] = {"dotnet", "dotnet mono mono-sgen mono-boehm"},
    [RUNTIME_SHELL] = {"shell", "sh bash dash ash ksh mksh zsh"},
};

const char *runtime_name(enum runtime runtime)
{
    return runtimes[runtime].name;
}

enum runtime runtime_of_executable(struct tm_slice file_name)
{
    /* What follows the first digit is a version, as in perl5.36-x86_64-linux-gnu, unless it is letters: sha256sum. */
    struct tm_slice stem = {file_name.ptr, 0};
    while (stem.len < file_name.len && (file_name.ptr[stem.len] < '0' || file_name.ptr[stem.len] > '9'))
        stem.len++;
    uint64_t major = 0;
    tm_slice_take(&file_name, stem.len);
    if (tm_slice_take_u64(&file_name, &major) && file_name.len && file_name.ptr[0] != '.')
        return RUNTIME_NATIVE;

    for (enum runtime runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
        if (proc_words_have(runtimes[runtime].executables, stem))
            return runtime;
    }
    return RUNTIME_NATIVE;
}
