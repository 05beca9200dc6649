/* The command line. A command is one table entry, which also yields its help. */
#pragma once

#include "libdw/config/config.h"

typedef enum {
    OPTION_AS,
    OPTION_AT,
    OPTION_REASON,
    OPTION_ON_DEMAND,
    /* Every command takes those from here on. */
    OPTION_CONFIG,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
} option_id;

#define TAKES(option) (1U << (option))

typedef struct invocation {
    const struct command *command;
    const char *options[OPTION_COUNT]; /* NULL if not given, "" for a flag */
    char **operands;
    int operand_count;
    dw_config *config;
} invocation;

typedef struct command {
    const char *name;     /* one word or two; also the op that it asks of the conductor */
    const char *operands; /* as help shows them; those in brackets are optional */
    unsigned options;     /* --as, if taken, is required */
    const char *summary;
    json_t *(*run)(const invocation *in, dw_error *err);
    void (*show)(const json_t *result);
    dw_exit (*judge)(const json_t *result); /* optional: a result is otherwise a success */
    bool needs_no_config;
} command;

extern const command commands[];

/* arguments.c. With --help or --version, `in->command` may stay NULL. */
bool parse_arguments(int argc, char **argv, invocation *in, dw_error *err);
void print_help(const command *about);
