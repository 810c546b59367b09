#include "why/runtime/owners.h"

#include <math.h>

enum { LEAST_NEW_OBJECTS = 8, MOST_HELD_OBJECTS = 50, LEAST_BYTES = 16 << 10, LEAST_TOTAL_BYTES = 64 << 10 };
enum { MANY_RISES = 7, BULK_OBJECTS = 200 };

struct class_rise {
    double objects_per_second, bytes_per_second; /* 0 unless it grows */
};

static struct class_rise rise_of_class(const struct tally *tally, const struct tally_kind *kind)
{
    struct slope bytes = tally_byte_rise(tally, kind), count = tally_count_rise(tally, kind);
    /* Two or three censuses say nothing of the scatter, so it has to do that each is above the last. */
    size_t last = tally->census_count - 1;
    bool too_few = last == 1 || (last == 2 && kind->bytes[0] < kind->bytes[1] && kind->bytes[1] < kind->bytes[2]);
    bool multiplies = (count.steady || too_few) && count.total >= LEAST_NEW_OBJECTS;
    bool swells = (bytes.steady || too_few) && bytes.total >= LEAST_BYTES;
    if (!(multiplies || swells) || bytes.per_second <= 0)
        return (struct class_rise){0};
    return (struct class_rise){multiplies ? count.per_second : 0, bytes.per_second};
}

/* Objects that are only in flight can happen to line up over a few censuses, but hardly over many, or in bulk. */
static bool is_beyond_chance(const struct tally *tally, const struct tally_kind *kind)
{
    size_t rises = 0;
    for (size_t i = 1; i < tally->census_count; i++)
        rises += kind->bytes[i] > kind->bytes[i - 1];
    bool in_bulk =
        tally_count_rise(tally, kind).total >= BULK_OBJECTS || tally_byte_rise(tally, kind).total >= LEAST_TOTAL_BYTES;
    return rises >= MANY_RISES ? 4 * rises >= 3 * (tally->census_count - 1)
                               : rises >= 2 && rises == tally->census_count - 1 && in_bulk;
}

static bool is_credited(const struct tally_kind *kind, struct class_rise rise, double owners_per_second)
{
    return kind->common && owners_per_second > 0 && rise.objects_per_second <= MOST_HELD_OBJECTS * owners_per_second;
}

double owners_accuse(const struct tally *tally, bool counted_live_objects, struct why_answer *answer)
{
    double owners_per_second = 0, total = 0, credit = 0;
    for (size_t i = 0; i < tally->kind_count; i++) {
        struct class_rise rise = rise_of_class(tally, tally->kinds[i]);
        owners_per_second += tally->kinds[i]->common ? 0 : rise.objects_per_second;
        total += rise.bytes_per_second;
    }
    /* One class may grow at the cost of another. But a first full collection also clears caches, once. */
    size_t count = tally->census_count;
    double all = fmax(tally_total_rise(tally, 0).per_second, count == 3 ? tally_total_rise(tally, 1).per_second : 0);
    if (!total || all < total / 4 || all * (tally->seconds[count - 1] - tally->seconds[0]) < LEAST_TOTAL_BYTES)
        return 0;

    for (size_t i = 0; i < tally->kind_count; i++) {
        struct class_rise rise = rise_of_class(tally, tally->kinds[i]);
        credit += is_credited(tally->kinds[i], rise, owners_per_second) ? rise.bytes_per_second : 0;
    }
    for (size_t i = 0; i < tally->kind_count; i++) {
        const struct tally_kind *kind = tally->kinds[i];
        struct class_rise rise = rise_of_class(tally, kind);
        if (is_credited(kind, rise, owners_per_second))
            continue;
        if (!kind->common && rise.objects_per_second > 0)
            rise.bytes_per_second += credit * rise.objects_per_second / owners_per_second;
        struct why_suspect *suspect = why_answer_add_suspect(answer, rise.bytes_per_second);
        if (suspect) {
            suspect->type = why_answer_keep(answer, kind->name);
            suspect->confirmed = counted_live_objects && is_beyond_chance(tally, kind);
        }
    }
    return total;
}
