#include "collector/history/exchange.h"

void history_result_free(struct history_result *result)
{
    tm_arena_free(&result->arena);
    *result = (struct history_result){0};
}

void history_list_free(struct history_list *list)
{
    tm_arena_free(&list->arena);
    *list = (struct history_list){0};
}
