#include "base/guess.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST = 40,
    SHORTEST_PART = 3,
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b) || (a == '_' && b == '-');
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST + 1][LONGEST + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            int least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = MIN(least, cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[a_length][b_length];
}

void guess_offer(struct guess *guess, const char *word)
{
    int typed_length = (int)strnlen(guess->typed, LONGEST + 1), length = (int)strnlen(word, LONGEST + 1);
    if (typed_length > LONGEST || length > LONGEST)
        return;
    int distance = edit_distance(guess->typed, typed_length, word, length);
    bool is_slip = distance <= MIN(3, MAX(typed_length, length) / 3);
    bool is_part = typed_length >= SHORTEST_PART && strcasestr(word, guess->typed);
    if ((is_slip || is_part) && (!guess->best || distance < guess->distance)) {
        guess->best = word;
        guess->distance = distance;
    }
}

struct hint guess_hint(const struct guess *guess)
{
    struct hint hint = {""};
    if (guess->best)
        snprintf(hint.text, sizeof hint.text, " (did you mean '%s'?)", guess->best);
    return hint;
}
