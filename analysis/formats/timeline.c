#include "analysis/formats/timeline.h"

#include "common/text/units.h"

#include <stdlib.h>

enum { LEAP_YEAR = 2000, COMMON_YEAR = 2001 };

void date_survey_add(struct date_survey *survey, struct moment moment, size_t line)
{
    if (!moment.order_open)
        return;
    if (!survey->first.has_date)
        survey->first = survey->last = moment;
    struct moment last = survey->last;
    if (!survey->order && (moment.day > 12 || moment.month > 12))
        survey->order = moment.day > 12 ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    /* A year does not change while the day stays. */
    survey->year_is_last |= !moment.year_open || (moment.day != last.day && moment.year == last.year);
    if (!survey->other_day_line && (moment.day != last.day || moment.month != last.month || moment.year != last.year))
        survey->other_day_line = line;
    survey->last = moment;
}

bool date_survey_is_settled(const struct date_survey *survey)
{
    return survey->order && survey->year_is_last;
}

enum tm_status timeline_start(const struct date_survey *survey, enum date_order order, struct timeline *out,
                              struct tm_error *err)
{
    *out = (struct timeline){.axis = AXIS_STEPS, .order = order ? order : survey->order};
    if (order || !survey->first.has_date || date_survey_is_settled(survey))
        return TM_OK;
    out->order_unknown = !survey->year_is_last || survey->first.day != survey->first.month;
    if (!survey->other_day_line)
        return TM_OK;
    return tm_fail(err, TM_INVALID, "line %zu: the date may begin with %s", survey->other_day_line,
                   survey->year_is_last ? "the day or the month: give --date-order dmy or mdy"
                                        : "the year, the day or the month: give --date-order ymd, dmy or mdy");
}

static const char *doubt_about(const struct timeline *timeline, struct moment moment)
{
    if (moment.foreign_date)
        return "its dates are in another language";
    if (moment.lacks_year)
        return "its dates have no year";
    if (moment.has_date && moment.named_zone)
        return "its dates name their zone, and a name may mean several offsets";
    if (moment.order_open && timeline->order_unknown)
        return "its dates can be read in several orders (see --date-order)";
    if (moment.has_date && timeline->axis == AXIS_ELAPSED_MS)
        return "its first times have no date";
    return NULL;
}

/* A year is taken to have no 29 February until one is seen. */
static bool find_day_without_year(struct timeline *timeline, struct moment moment)
{
    int64_t day_ms, new_year_ms;
    if (moment.month == 2 && moment.day == 29 && !timeline->has_leap_day) {
        timeline->has_leap_day = true;
        timeline->year_ms -= timeline->last.month == 3 ? TM_DAYS(1) : 0;
    }
    int year = timeline->has_leap_day ? LEAP_YEAR : COMMON_YEAR;
    if (!tm_date_to_ms(year, moment.month, moment.day, &day_ms) || !tm_date_to_ms(year, 1, 1, &new_year_ms))
        return false;
    day_ms -= new_year_ms;
    int64_t step_ms = timeline->year_ms + day_ms - timeline->day_ms, length_ms = TM_DAYS(365 + timeline->has_leap_day);
    if (timeline->axis != AXIS_STEPS && llabs(step_ms) > TM_DAYS(300))
        timeline->year_ms += step_ms < 0 ? length_ms : -length_ms;
    timeline->day_ms = timeline->year_ms + day_ms;
    return true;
}

/* A leap against the file's direction is midnight. One with it is a pause, unless it is of nearly a day: then a line
 * came late, or midnight came before the direction was known. */
static void pass_midnight(struct timeline *timeline, struct moment moment)
{
    int64_t step_ms = timeline->day_ms + moment.clock_ms - timeline->now_ms;
    bool newest_first = timeline->direction < 0;
    bool may_go_back = !timeline->last.has_date && moment.clock_ms < TM_DAYS(1);
    if (step_ms < -TM_HOURS(newest_first ? 23 : 12))
        timeline->day_ms += TM_DAYS(1);
    else if (may_go_back && step_ms > TM_HOURS(newest_first ? 12 : 23))
        timeline->day_ms -= TM_DAYS(1);
    else
        timeline->direction += (step_ms > 0) - (step_ms < 0);
}

bool timeline_move(struct timeline *timeline, struct moment moment)
{
    int64_t time_ms;
    if (!moment_to_ms(moment, timeline->order, &time_ms) ||
        (moment.lacks_year && !find_day_without_year(timeline, moment)))
        return false;
    if (moment.has_date && !moment.lacks_year)
        timeline->day_ms = time_ms - moment.clock_ms;
    else if (!moment.has_date && timeline->axis != AXIS_STEPS)
        pass_midnight(timeline, moment);

    if (!timeline->date_doubt)
        timeline->date_doubt = doubt_about(timeline, moment);
    if (moment.has_date || timeline->axis == AXIS_STEPS)
        timeline->axis = moment.has_date && !timeline->date_doubt ? AXIS_UNIX_MS : AXIS_ELAPSED_MS;
    timeline->now_ms = timeline->day_ms + moment.clock_ms;
    timeline->last = moment;
    return true;
}
