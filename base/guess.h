/* Finds the word that a mistyped one was meant to be. */
#pragma once

struct guess {
    const char *typed;
    const char *best; /* NULL while nothing offered is close */
    int distance;
};

/* Start from {.typed = word} and offer every right word. The first of equally close ones wins. */
void guess_offer(struct guess *guess, const char *word);

struct hint {
    char text[64];
};

/* " (did you mean 'WORD'?)", or nothing. */
struct hint guess_hint(const struct guess *guess);
