/* What the user asks of the planner, and whether they got it. */
#include "base/guess.h"
#include "base/memory.h"
#include "base/text.h"
#include "compat/plan.h"

/* Returns the ladder that "ID" or "ID=MODE" names. `*mode` is NULL without one, and never needs freeing. */
static int parse_setting(const char *setting, const char **mode, struct error *error)
{
    size_t length = strcspn(setting, "=");
    auto_free char *id = xstrndup(setting, length);
    int index = ladder_find(id);
    *mode = NULL;
    if (index < 0) {
        struct guess guess = {.typed = id};
        for (int i = 0; i < LADDER_COUNT; i++)
            guess_offer(&guess, ladders[i].id);
        error_set(error, "there is no ID '%s'%s; there are", id, guess_hint(&guess).text);
        for (int i = 0; i < LADDER_COUNT; i++) {
            size_t used = strlen(error->text);
            snprintf(error->text + used, sizeof error->text - used, "%s %s", i ? "," : "", ladders[i].id);
        }
        return -1;
    }
    if (!setting[length])
        return index;
    int rung = ladder_find_rung(&ladders[index], setting + length + 1);
    if (rung < 0) {
        auto_free char *modes = ladder_list_modes(&ladders[index]);
        return error_set(error, "%s has no mode '%s'; it has %s", id, setting + length + 1, modes);
    }
    *mode = ladders[index].rungs[rung].mode;
    return index;
}

int request_add_mode(struct request *request, const char *setting, struct error *error)
{
    const char *mode;
    int index = parse_setting(setting, &mode, error);
    if (index < 0)
        return -1;
    if (!mode) {
        auto_free char *modes = ladder_list_modes(&ladders[index]);
        return error_set(error, "write %s=MODE, where MODE is one of %s", setting, modes);
    }
    request->wishes[index].mode = mode;
    return 0;
}

int request_add_requirement(struct request *request, const char *setting, struct error *error)
{
    const char *mode;
    int index = parse_setting(setting, &mode, error);
    if (index < 0)
        return -1;
    const char *earlier = request->wishes[index].required_mode;
    if (mode && earlier && !text_equal(mode, earlier))
        return error_set(error, "%s cannot be both %s and %s", ladders[index].id, earlier, mode);
    request->wishes[index].required = true;
    request->wishes[index].required_mode = mode ? mode : earlier;
    return 0;
}

bool request_asks_for(const struct request *request, const char *id, const char *mode)
{
    int index = ladder_find(id);
    const char *asked = index < 0 ? NULL : request->wishes[index].mode ?: request->wishes[index].required_mode;
    return asked && text_equal(asked, mode);
}

static void describe_shortfall(buffer *message, const struct decision *decision, const char *mode)
{
    const char *reason = decision->reason, *remedy = decision->remedy;
    array_each (rejection, &decision->rejected) {
        if (mode && text_equal(rejection->mode, mode)) {
            reason = rejection->reason;
            remedy = rejection->remedy;
        }
    }
    buffer_format(message, "%s%s%s%s is required, but the mode here is %s: %s", message->count ? "\n" : "",
                  decision->id, mode ? "=" : "", mode ? mode : "", decision->mode, reason);
    if (*remedy)
        buffer_format(message, "\n  cure: %s", remedy);
}

int plan_check_requirements(const struct plan *plan, const struct request *request, struct error *error)
{
    buffer message = {0};
    for (int i = 0; i < LADDER_COUNT; i++) {
        const struct decision *decision = &plan->decisions[i];
        const char *mode = request->wishes[i].required_mode;
        bool met = mode ? text_equal(decision->mode, mode) : !text_equal(decision->mode, "off");
        if (request->wishes[i].required && !met)
            describe_shortfall(&message, decision, mode);
    }
    auto_free char *text = buffer_take(&message);
    return *text ? error_set(error, "%s", text) : 0;
}
