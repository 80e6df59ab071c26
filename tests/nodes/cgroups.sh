# shellcheck shell=bash
# Functions for cgroup v1, where a process has one cgroup in each hierarchy.

# Prints the mount options that identify each hierarchy, such as "memory", "cpu,cpuacct" or "name=systemd".
list_hierarchies() {
    sed -nE 's/^[0-9]+:([^:]+):.*/\1/p' /proc/self/cgroup
}

# Prints the directory of this process's cgroup in each hierarchy.
list_current_cgroups() {
    sed -nE 's|^[0-9]+:(name=)?([^:]+):|/sys/fs/cgroup/\2|p' /proc/self/cgroup
}

# Creates the cgroup NAME below the current one in each hierarchy, and moves this shell into it.
enter_child_cgroups() {
    local parent file
    for parent in $(list_current_cgroups); do
        mkdir "$parent/$1"
        for file in cpuset.cpus cpuset.mems; do # a cpuset accepts no process until both are set
            [[ ! -e $parent/$file ]] || cat "$parent/$file" >"$parent/$1/$file"
        done
        echo $BASHPID >"$parent/$1/cgroup.procs"
    done
}

# Removes the cgroups that enter_child_cgroups NAME created, with their descendants. Waits up to 30 s for their
# processes to exit.
remove_child_cgroups() {
    local parent error deadline=$((SECONDS + 30))
    for parent in $(list_current_cgroups); do
        while [[ -d $parent/$1 ]] && ! error=$(find "$parent/$1" -depth -type d -delete 2>&1); do
            ((SECONDS < deadline)) || { echo "$error" >&2; return 1; }
            sleep 0.1
        done
    done
}
