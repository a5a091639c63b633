/* Facts and decisions as JSON, for `doctor --json` and a report's manifest. Fields are never renamed. */
#include "compat/plan.h"

static cJSON *add_row(cJSON *array, const char *key, const char *value)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddItemToArray(array, row);
    cJSON_AddStringToObject(row, key, value);
    return row;
}

static void add_facts(cJSON *array, const fact_list *facts)
{
    array_each (fact, facts) {
        cJSON *row = add_row(array, "id", fact->id);
        cJSON_AddStringToObject(row, "status", fact_status_name(fact->status));
        cJSON_AddStringToObject(row, "evidence", fact->evidence);
        cJSON_AddStringToObject(row, "remedy", fact->remedy);
        if (*fact_text(fact, "refused_by"))
            cJSON_AddStringToObject(row, "refused_by", fact_text(fact, "refused_by"));
    }
}

static void add_decision(cJSON *array, const struct decision *decision)
{
    cJSON *row = add_row(array, "id", decision->id);
    cJSON_AddStringToObject(row, "mode", decision->mode);
    cJSON_AddStringToObject(row, "reason", decision->reason);
    cJSON_AddStringToObject(row, "remedy", decision->remedy);
    cJSON *rejected = cJSON_AddArrayToObject(row, "rejected");
    array_each (rejection, &decision->rejected) {
        cJSON *entry = add_row(rejected, "mode", rejection->mode);
        cJSON_AddStringToObject(entry, "probe", rejection->probe);
        cJSON_AddStringToObject(entry, "reason", rejection->reason);
    }
}

void plan_to_json(cJSON *object, const fact_list *facts, const struct plan *plan)
{
    cJSON *probes = cJSON_AddArrayToObject(object, "probes");
    add_facts(probes, facts);
    add_facts(probes, &plan->verdicts);
    cJSON *decisions = cJSON_AddArrayToObject(object, "decisions");
    for (int i = 0; i < LADDER_COUNT; i++)
        add_decision(decisions, &plan->decisions[i]);
    cJSON *filters = cJSON_AddArrayToObject(object, "filters");
    array_each (filter, &plan->filters) {
        cJSON *row = add_row(filters, "id", filter->id);
        cJSON_AddBoolToObject(row, "default", filter->on);
        cJSON_AddStringToObject(row, "reason", filter->reason);
    }
}
