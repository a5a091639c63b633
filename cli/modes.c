#include "cli/modes.h"

#include "base/memory.h"

int modes_read(const word_list *modes, const word_list *requirements, struct request *request,
               struct error *error)
{
    array_each (mode, modes)
        if (request_add_mode(request, *mode, error) < 0)
            return error_wrap(error, "--mode");
    array_each (requirement, requirements)
        if (request_add_requirement(request, *requirement, error) < 0)
            return error_wrap(error, "--require");
    return 0;
}

void modes_explain(FILE *out)
{
    auto_free char *help = ladders_help();
    fputs(help, out);
}
