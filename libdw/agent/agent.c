#include "libdw/agent/agent.h"

#include <getopt.h>
#include <signal.h>

#include "libdw/base/log.h"
#include "libdw/mcp/mcp.h"

static void print_help(const dw_agent *agent)
{
    printf("%s: %s\n\n"
           "Usage: %s [--config FILE] [--serve]\n\n"
           "Serves MCP on standard input and output.\n\n"
           "  --serve        Work for the conductor instead\n"
           "  --config FILE  Use this config\n"
           "  --help         Show this text\n"
           "  --version      Show the version\n\n",
           agent->name, agent->summary, agent->name);
    if (agent->command)
        printf("Usage: %s %s %s\n\n%s\n\n", agent->name, agent->command->name, agent->command->operands,
               agent->command->summary);
    puts("Tools:");
    size_t listed = 0;
    for (const dw_tool *tool = agent->tools; tool->name; tool++)
        if (!tool->internal && ++listed)
            printf("  %s\n      %.*s.\n", tool->name, (int)strcspn(tool->summary, "."), tool->summary);
    if (!listed)
        puts("  none in this version");
}

static dw_exit run_command(const dw_agent *agent, int count, char **operands)
{
    const dw_agent_command *command = agent->command;
    dw_error err;
    if (count < command->least || count > command->most)
        dw_error_set(&err, DW_E_USAGE, "usage: %s %s %s", agent->name, command->name, command->operands);
    else if (command->run(operands, &err))
        return DW_EXIT_OK;
    return dw_complain(&err);
}

int dw_agent_main(const dw_agent *agent, int argc, char **argv)
{
    static const struct option options[] = {
        { "config", required_argument, NULL, 'c' },
        { "serve", no_argument, NULL, 's' },
        { "help", no_argument, NULL, 'h' },
        { "version", no_argument, NULL, 'v' },
        { 0 },
    };
    const char *config_path = NULL;
    bool serve = false;
    dw_error err = { 0 };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            config_path = optarg;
            break;
        case 's':
            serve = true;
            break;
        case 'h':
            print_help(agent);
            return DW_EXIT_OK;
        case 'v':
            printf("%s " DW_VERSION "\n", agent->name);
            return DW_EXIT_OK;
        default:
            dw_error_set(&err, DW_E_USAGE, "see `%s --help`", agent->name);
            return (int)dw_complain(&err);
        }
    }
    if (agent->command && dw_equal(argv[optind], agent->command->name))
        return (int)run_command(agent, argc - optind - 1, argv + optind + 1);
    if (optind < argc) {
        dw_error_set(&err, DW_E_USAGE, "unexpected \"%s\"; see `%s --help`", argv[optind], agent->name);
        return (int)dw_complain(&err);
    }

    signal(SIGPIPE, SIG_IGN);
    if (!serve)
        return dw_mcp_serve(agent, config_path);
    dw_auto(dw_config) *config = dw_config_load(config_path, &err);
    if (config)
        dw_worker_serve(agent, config, &err);
    return (int)dw_complain(&err);
}
