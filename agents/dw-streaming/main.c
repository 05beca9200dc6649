#include "libdw/agent/agent.h"

/* A tool is listed once it works. */
static const dw_tool tools[] = {
    { 0 },
};

int main(int argc, char **argv)
{
    static const dw_agent agent = { "dw-streaming", "Connect configs, lag and stream health. It has no tools yet.",
                                    tools };
    return dw_agent_main(&agent, argc, argv);
}
