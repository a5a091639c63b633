#include "base/memory.h"
#include "base/text.h"
#include "cli/generate/generate.h"

/* Prints text so that roff shows it as it is, and a dash in it can be pasted into a shell. */
static void print_literal(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '-'               ? "\\-"
                             : *text == '\\'            ? "\\e"
                             : *text == '\''            ? "\\(aq"
                             : *text == '\n' && text[1] ? "\n\\&"
                                                        : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
}

static void print_in(char font, const char *text)
{
    printf("\\f%c", font);
    print_literal(text);
    fputs("\\fR", stdout);
}

static void print_synopsis(const struct command *command)
{
    printf("\\fBcprof %s\\fR [options] ", command->name);
    print_in('I', command->operands);
    puts("\n.br");
}

static void print_option(const struct option_spec *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-\\fR", stdout);
    print_in('B', option->name);
    if (option->value) {
        putchar(' ');
        print_in('I', option->value);
    }
    putchar('\n');
    print_literal(option->help);
    putchar('\n');
}

static void print_explanation(const struct command *command)
{
    auto_free char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    command->explain(out);
    fclose(out);
    puts(".PP\n.nf");
    print_literal(text);
    puts(text_ends(text, "\n") ? ".fi" : "\n.fi");
}

static const char description[] =
    ".SH DESCRIPTION\n"
    "cprof records GPU work, PyTorch operators, NVTX ranges, native and Python stacks and container limits\n"
    "on one clock, and says where the time went. It needs no root, capability or container flag: for each\n"
    "kind of data it takes the best mode that works here, and names the cause of whatever is missing.\n"
    ".SH EXAMPLES\n"
    ".nf\n"
    "cprof doctor\n"
    "cprof profile \\-o run python train.py\n"
    "cprof stats \\-\\-report ops run.cprof\n"
    "cprof view run.cprof\n"
    ".fi";

static const char closing[] =
    ".SH EXIT STATUS\n"
    "\\fBcprof profile\\fR returns the job's status, or 128+N if signal N ended it; 125 when cprof itself\n"
    "cannot start; 126 and 127 as a shell does. The other commands return 0, 1 for a failure, or 2 for\n"
    "wrong usage.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B CPROF_CUPTI_PATH\nMore folders to look for CUPTI in, separated by colons.\n"
    ".TP\n.B CPROF_DEBUG_PATH\nMore folders to look for separate debug symbols in, separated by colons.\n"
    ".TP\n.B CPROF_EVENT_MEMORY_MB\nHow much memory a report's events may take while it is read.\n"
    ".TP\n.B TMPDIR\nWhere \\fBview\\fR and \\fBexport\\fR put what does not fit in memory.\n"
    ".SH COMPLETIONS\n"
    ".nf\n"
    "source <(cprof \\-\\-generate bash)\n"
    "source <(cprof \\-\\-generate zsh)\n"
    ".fi";

void generate_man(const struct command *const *commands)
{
    puts(".TH CPROF 1 \"\" \"cprof " CPROF_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\ncprof \\- profile CUDA and PyTorch jobs, in containers and without root\n"
         ".SH SYNOPSIS");
    for (const struct command *const *command = commands; *command; command++)
        print_synopsis(*command);
    puts("\\fBcprof \\-\\-help\\fR | \\fB\\-\\-version\\fR | \\fB\\-\\-generate\\fR \\fIman|bash|zsh\\fR");
    puts(description);
    puts(".SH COMMANDS");
    for (; *commands; commands++) {
        printf(".SS cprof %s\n", (*commands)->name);
        print_literal((*commands)->summary);
        putchar('\n');
        for (const struct option_spec *option = (*commands)->options; option->name; option++)
            print_option(option);
        if ((*commands)->explain)
            print_explanation(*commands);
    }
    puts(closing);
}
