#include "cli/generate/generate.h"

#include "base/memory.h"
#include "base/text.h"

static const struct {
    const char *name;
    void (*print)(const struct command *const *commands);
} generators[] = {
    {"man", generate_man},
    {"bash", generate_bash},
    {"zsh", generate_zsh},
};

int generate(const char *what, const struct command *const *commands)
{
    for (size_t i = 0; i < LENGTH(generators); i++) {
        if (text_equal(what, generators[i].name)) {
            generators[i].print(commands);
            return 0;
        }
    }
    return command_fail(EXIT_USAGE, "--generate takes man, bash or zsh, not '%s'", what);
}
