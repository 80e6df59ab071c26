# shellcheck shell=bash
# Locates programs that are not installed system-wide. tests/framework/processes.py searches the same directories.

cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}/extendeddaemonset

# Prints the path of a program, searching $KUBEBUILDER_ASSETS, the cache and $PATH in that order.
find_tool() {
    PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$cache_directory/bin:$PATH type -P "$1"
}

get_go_architecture() {
    uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'
}
