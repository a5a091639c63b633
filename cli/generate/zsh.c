#include "base/memory.h"
#include "cli/generate/generate.h"
#include "cli/generate/values.h"

/* Prints text inside single quotes, with a backslash before each of `special`. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

/* Prints the part of an _arguments specification that follows the option's name. */
static void print_specification(const struct option_spec *option)
{
    auto_free char *choices = value_choices(option);
    putchar('[');
    print_quoted(option->help, "[]\\");
    putchar(']');
    if (option->value) {
        putchar(':');
        print_quoted(option->value, ":\\");
        if (value_is_path(option))
            fputs(":_files", stdout);
        else if (*choices)
            printf(":%scompadd - %s", option->kind == OPTION_LIST ? "_sequence " : "", choices);
        else
            fputs(": ", stdout);
    }
    puts("' \\");
}

static void print_command(const struct command *command)
{
    printf("    %s) _arguments -S %s\\\n", command->name, command->runs_job ? "-A '-*' " : "");
    for (const struct option_spec *option = command->options; option->name; option++) {
        const char *repeats = option->kind == OPTION_LIST ? "*" : "";
        printf("        '%s--%s%s", repeats, option->name, option->value ? "=" : "");
        print_specification(option);
        if (option->letter) {
            printf("        '%s-%c%s", repeats, option->letter, option->value ? "+" : "");
            print_specification(option);
        }
    }
    printf("        '--help[list the options]' %s ;;\n", command->runs_job    ? "'*::command:_normal'"
                                                         : *command->operands ? "'*:report:_files'"
                                                                              : "");
}

void generate_zsh(const struct command *const *commands)
{
    puts("#compdef cprof\n# Zsh completion for cprof " CPROF_VERSION ". Made by 'cprof --generate zsh'.\n\n"
         "_cprof() {\n    local -a names=(");
    for (const struct command *const *command = commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_quoted((*command)->summary, "");
        puts("'");
    }
    puts("    )\n"
         "    if ((CURRENT == 2)); then\n"
         "        _describe command names\n"
         "        return\n"
         "    fi\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "    case $words[1] in");
    for (; *commands; commands++)
        print_command(*commands);
    puts("    esac\n}\n\n"
         "# The file is either the function's body, found on fpath, or sourced.\n"
         "if [[ $funcstack[1] = _cprof ]]; then _cprof \"$@\"; else compdef _cprof cprof; fi");
}
