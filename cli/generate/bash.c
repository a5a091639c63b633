#include "base/memory.h"
#include "cli/generate/generate.h"
#include "cli/generate/values.h"

/* The line is split afresh, since COMP_WORDS is also cut at "=" and ":". */
static const char driver[] =
    "_cprof() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words word takes= choices= job= operands= i\n"
    "    read -ra words <<<\"$line\"\n"
    "    [[ $line = *' ' ]] && words+=('')\n"
    "    word=${words[${#words[@]} - 1]}\n"
    "    for ((i = 2; i < ${#words[@]} - 1; i++)); do\n"
    "        if [[ $takes ]]; then\n"
    "            takes=\n"
    "        elif [[ ${words[i]} = -?* && ${words[i]} != -- ]]; then\n"
    "            _cprof_option \"${words[1]} ${words[i]}\"\n"
    "        else\n"
    "            operands+=${words[i]#--}\n"
    "        fi\n"
    "    done\n"
    "    if [[ ! $takes && $word = --*=* ]]; then\n"
    "        _cprof_option \"${words[1]} ${word%%=*}\"\n"
    "        word=${word#*=}\n"
    "    elif [[ ! $takes ]]; then\n"
    "        ((${#words[@]} > 2)) && _cprof_command \"${words[1]}\" || _cprof_command ''\n"
    "        ((${#words[@]} > 2)) && [[ $word != -* ]] && takes=operand\n"
    "    fi\n"
    "    COMPREPLY=()\n"
    "    if [[ $job && $operands ]]; then\n"
    "        return\n"
    "    elif [[ $job && $takes = operand && $word != */* ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "    elif [[ $takes != path && $takes != operand ]]; then\n"
    "        local typed=${word##*,}\n"
    "        mapfile -t COMPREPLY < <(compgen -P \"${word%\"$typed\"}\" -W \"$choices\" -- \"$typed\")\n"
    "        # Bash replaces only what follows the last \"=\".\n"
    "        [[ $word = *=* && $COMP_WORDBREAKS = *=* ]] && COMPREPLY=(\"${COMPREPLY[@]#\"${word%=*}=\"}\")\n"
    "        compopt +o default 2>/dev/null\n"
    "    fi\n"
    "}\n\n"
    "complete -o default -F _cprof cprof";

static void print_commands(const struct command *const *commands)
{
    fputs("_cprof_command() {\n    case $1 in\n    '') choices='", stdout);
    for (const struct command *const *command = commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("--help --version --generate' ;;");
    for (; *commands; commands++) {
        printf("    %s) %schoices='", (*commands)->name, (*commands)->runs_job ? "job=1 " : "");
        for (const struct option_spec *option = (*commands)->options; option->name; option++)
            printf("--%s ", option->name);
        puts("--help' ;;");
    }
    puts("    esac\n}\n");
}

static void print_options(const struct command *command)
{
    for (const struct option_spec *option = command->options; option->name; option++) {
        if (!option->value)
            continue;
        auto_free char *choices = value_choices(option);
        printf("    '%s --%s'", command->name, option->name);
        if (option->letter)
            printf(" | '%s -%c'", command->name, option->letter);
        if (value_is_path(option))
            puts(") takes=path ;;");
        else
            printf(") takes=word choices='%s' ;;\n", choices);
    }
}

void generate_bash(const struct command *const *commands)
{
    puts("# Bash completion for cprof " CPROF_VERSION ". Made by 'cprof --generate bash'.\n");
    print_commands(commands);
    puts("_cprof_option() {\n    case $1 in");
    for (; *commands; commands++)
        print_options(*commands);
    puts("    esac\n}\n");
    puts(driver);
}
