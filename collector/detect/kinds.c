#include "collector/detect/kinds.h"

#define DETECTOR_ROW(kind, descriptor) [kind] = &(descriptor),
const struct detector *const detectors[FINDING_KINDS] = {FOR_EACH_DETECTOR(DETECTOR_ROW)};

const char *finding_kind_name(enum finding_kind kind)
{
    return detectors[kind]->name;
}

bool finding_kind_parse(struct tm_slice name, enum finding_kind *out)
{
    for (*out = 0; *out < FINDING_KINDS; ++*out)
        if (tm_slice_is_ignoring_case(name, detectors[*out]->name))
            return true;
    return false;
}

const char *evidence_unit(const struct evidence_field *field)
{
    static const char *const units[] = {"bytes_per_second", "per_second", "bytes", "seconds", "time", "share"};
    struct tm_slice name = tm_slice_of(field->name);
    for (size_t i = 0; i < TM_COUNT(units); i++)
        if (tm_slice_ends_with(name, units[i]))
            return units[i];
    return tm_slice_starts_with(name, "seconds_to_") ? "seconds" : "";
}
