/* Serves a page on loopback, under an address that nobody can guess. */
#pragma once

#include "analysis/page/page.h"

struct server {
    int listener;
    unsigned port;
    char token[33];
};

/* Port 0 takes any that is free. */
int server_open(struct server *server, unsigned port, struct error *error);
/* Returns only on failure. */
int server_run(const struct server *server, const struct page *page, struct error *error);
