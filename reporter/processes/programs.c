#include "reporter/processes/programs.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/map.h"

static uint64_t hash_name(const struct name *name, uint64_t seed)
{
    return tm_hash((struct tm_slice){name->text, strlen(name->text)}, seed);
}

static uint64_t hash_of(const struct identity *identity)
{
    return hash_name(&identity->version, hash_name(&identity->program, hash_name(&identity->user, 0)));
}

static const char *append_name(char **end, const struct name *name)
{
    const char *copy = *end;
    *end = stpcpy(*end, name->text) + 1;
    return copy;
}

static struct program *program_new(const struct identity *identity)
{
    size_t names_size =
        strlen(identity->user.text) + strlen(identity->program.text) + strlen(identity->version.text) + 3;
    struct program *program = calloc(1, sizeof *program + names_size);
    if (!program)
        return NULL;
    char *end = program->names;
    program->hash = hash_of(identity);
    program->user = append_name(&end, &identity->user);
    program->name = append_name(&end, &identity->program);
    program->version = append_name(&end, &identity->version);
    return program;
}

static void program_free(struct program *program)
{
    tm_buffer_free(&program->mappings.list);
    free(program);
}

static struct program *append(struct programs *programs, const struct identity *identity)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    if (!TM_RESERVE(programs->items, programs->capacity, programs->count + 1))
        return NULL;
    struct program *program = program_new(identity);
    if (program)
        programs->items[programs->count++] = program;
    return program;
}

bool programs_init(struct programs *programs, size_t limit)
{
    *programs = (struct programs){.limit = limit};
    return append(programs, &(struct identity){.program = {"[other]"}}) != NULL;
}

void programs_free(struct programs *programs)
{
    for (size_t i = 0; i < programs->count; i++)
        program_free(programs->items[i]);
    free(programs->items);
}

struct program *programs_find(struct programs *programs, const struct identity *identity, bool large)
{
    uint64_t hash = hash_of(identity);
    size_t live = 1;
    struct program **longest_empty = NULL;
    for (struct program **place = programs->items + 1; place < programs->items + programs->count; place++) {
        if ((*place)->hash == hash)
            return *place;
        if ((*place)->members)
            live++;
        else if (!longest_empty || (*place)->emptied_pass < (*longest_empty)->emptied_pass)
            longest_empty = place;
    }

    if (live >= (large ? programs->limit : programs->limit - programs->limit / 10))
        return programs->items[0];
    if (programs->count < programs->limit || !longest_empty)
        return append(programs, identity);

    struct program *program = program_new(identity);
    if (program) {
        program_free(*longest_empty);
        *longest_empty = program;
    }
    return program;
}

void program_label(const struct program *program, const struct label *extra, size_t extra_count,
                   struct samples *samples)
{
    enum { OWN = 3, MAX_EXTRA = 2 };
    struct label labels[OWN + MAX_EXTRA] = {
        label_of("user", tm_slice_of(program->user)),
        label_of("program", tm_slice_of(program->name)),
        label_of("version", tm_slice_of(program->version)),
    };
    assert(extra_count <= MAX_EXTRA);
    for (size_t i = 0; i < extra_count; i++)
        labels[OWN + i] = extra[i];
    samples_label(samples, labels, OWN + extra_count);
}
