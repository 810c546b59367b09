#include "reporter/processes/programs.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "model/labels.h"

static const char *const part_labels[IDENTITY_PART_COUNT] = {
    [IDENTITY_USER] = LABEL_USER,           [IDENTITY_PROGRAM] = LABEL_PROGRAM,
    [IDENTITY_UNIT] = LABEL_UNIT,           [IDENTITY_CONTAINER] = LABEL_CONTAINER,
    [IDENTITY_NAMESPACE] = LABEL_NAMESPACE, [IDENTITY_WORKLOAD] = LABEL_WORKLOAD,
    [IDENTITY_VERSION] = LABEL_VERSION,
};

static uint64_t hash_of(const struct identity *identity, size_t part_count)
{
    uint64_t hash = 0;
    for (size_t part = 0; part < part_count; part++)
        hash = tm_hash(tm_slice_of(identity->parts[part].text), hash);
    return hash;
}

/* `names` holds the origin, "ORIGIN/NAME", and the other parts. */
static struct program *program_new(const struct identity *identity)
{
    size_t names_size = 2 * (strlen(identity->origin.text) + 1);
    for (size_t part = 0; part < IDENTITY_PART_COUNT; part++)
        names_size += strlen(identity->parts[part].text) + 1;
    struct program *program = calloc(1, sizeof *program + names_size);
    if (!program)
        return NULL;
    program->hash = hash_of(identity, IDENTITY_PART_COUNT);
    program->namesake_hash = hash_of(identity, IDENTITY_VERSION);
    program->origin = program->names;
    char *end = stpcpy(program->names, identity->origin.text) + 1;
    for (size_t part = 0; part < IDENTITY_PART_COUNT; part++) {
        if (part == IDENTITY_PROGRAM)
            end = stpcpy(stpcpy(end, identity->origin.text), "/");
        program->parts[part] = end;
        end = stpcpy(end, identity->parts[part].text) + 1;
    }
    program->shown_name = program->parts[IDENTITY_PROGRAM];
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
    return append(programs, &(struct identity){.parts[IDENTITY_PROGRAM] = {"[other]"}}) != NULL;
}

void programs_free(struct programs *programs)
{
    for (size_t i = 0; i < programs->count; i++)
        program_free(programs->items[i]);
    free(programs->items);
}

struct program *programs_find(struct programs *programs, const struct identity *identity, bool large)
{
    uint64_t hash = hash_of(identity, IDENTITY_PART_COUNT);
    const char *origin = identity->origin.text;
    size_t live = 1;
    struct program **longest_empty = NULL;
    for (struct program **place = programs->items + 1; place < programs->items + programs->count; place++) {
        /* One of unknown origin is most likely a child of a running namesake. */
        if ((*place)->hash == hash && (strcmp((*place)->origin, origin) == 0 || (!origin[0] && (*place)->members)))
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

/* Shows the origin from the last folder in which it differs from `other`. */
static void show_difference(struct program *program, const char *other)
{
    const char *origin = program->origin;
    size_t len = strlen(origin);
    size_t start = len;
    size_t other_start = strlen(other);
    for (; start && other_start && origin[start - 1] == other[other_start - 1]; other_start--)
        start--;
    /* Where the other's folder matched whole, the difference lies in the folder before. */
    start -= start && (!other_start || other[other_start - 1] == '/');
    while (start && origin[start - 1] != '/')
        start--;
    const char *shown = program->parts[IDENTITY_PROGRAM] - 1 - (len - start);
    if (len && shown < program->shown_name)
        program->shown_name = shown;
}

void programs_tell_from_namesakes(struct programs *programs, struct program *program)
{
    for (size_t i = 1; i < programs->count; i++) {
        struct program *other = programs->items[i];
        if (other->namesake_hash != program->namesake_hash)
            continue;
        if (strcmp(other->origin, program->origin) == 0) {
            /* Another version of it, whose name it takes. */
            const char *shown = program->parts[IDENTITY_PROGRAM] - (other->parts[IDENTITY_PROGRAM] - other->shown_name);
            program->shown_name = TM_MIN(program->shown_name, shown);
        } else if (other->members && (other->hash == program->hash || (other->origin[0] && program->origin[0]))) {
            show_difference(program, other->origin);
            show_difference(other, program->origin);
        }
    }
}

void program_label(const struct program *program, const struct label *extra, size_t extra_count,
                   struct samples *samples)
{
    enum { MAX_EXTRA = 5 };
    struct label labels[IDENTITY_PART_COUNT + MAX_EXTRA];
    for (size_t part = 0; part < IDENTITY_PART_COUNT; part++)
        labels[part] = label_of(part_labels[part], tm_slice_of(program->parts[part]));
    labels[IDENTITY_PROGRAM].value = tm_slice_of(program->shown_name);
    assert(extra_count <= MAX_EXTRA);
    for (size_t i = 0; i < extra_count; i++)
        labels[IDENTITY_PART_COUNT + i] = extra[i];
    samples_label(samples, labels, IDENTITY_PART_COUNT + extra_count);
}
