#!/bin/sh
# Starts an agent's MCP server on standard input and output, building it first if need be.
set -eu

root=$(dirname -- "$(readlink -f -- "$0")")
agent=${1-}

list_agents() {
    echo "Usage: start-agent.sh AGENT [--config FILE]"
    echo
    echo "Agents:"
    for folder in "$root"/agents/dw-*; do
        echo "  ${folder##*/}"
    done
}

case $agent in
-h | --help)
    list_agents
    exit 0
    ;;
--version) program=conductor ;;
*)
    if [ "$agent" != "${agent##*/}" ] || [ ! -f "$root/agents/$agent/main.c" ]; then
        [ -z "$agent" ] || printf 'start-agent.sh: unknown agent "%s"\n\n' "$agent" >&2
        list_agents >&2
        exit 1
    fi
    program=$agent
    shift
    ;;
esac

# Standard input and output belong to the MCP client. An editor starts several agents at once, so one builds and
# the others wait.
if [ ! -e "$root/build/complete" ]; then
    if ! (cd "$root" && packaging/install-deps.sh --check build &&
        flock Makefile make -j"$(nproc)" BUILD=build) </dev/null >&2; then
        echo "start-agent.sh: the build failed; run \`make deps all\` in $root" >&2
        exit 1
    fi
fi
exec "$root/build/bin/$program" "$@"
