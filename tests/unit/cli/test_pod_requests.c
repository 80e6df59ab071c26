/* The effective requests of a pod, which `plan` compares with a node's free resources. */
#include "cli/plan/pod_requests.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define REQUESTS(cpu) "'resources': {'requests': {'cpu': '" cpu "'}}"
#define CONTAINER(cpu) "{'name': 'main', " REQUESTS(cpu) "}"
#define SIDECAR(cpu) "{'restartPolicy': 'Always', " REQUESTS(cpu) "}"
#define CONTAINERS(list) "'containers': [" list "]"
#define INIT_CONTAINERS(list) ", 'initContainers': [" list "]"

Test(pod_requests, computes_requests_as_the_scheduler_does)
{
    static const struct {
        const char *name, *pod_spec;
        json_int_t expected_cpu_milli;
        const char *overrides;
    } cases[] = {
        {"containers are summed", CONTAINERS(CONTAINER("1") "," CONTAINER("500m")), 1500},
        {"a request defaults to the limit", CONTAINERS("{'resources': {'limits': {'cpu': 2}}}"), 2000},
        {"a request of 0 is not defaulted", CONTAINERS("{'resources': {'limits': {'cpu': 2}, 'requests': {'cpu': 0}}}"),
         0},
        {"the largest init container", CONTAINERS(CONTAINER("1")) INIT_CONTAINERS(CONTAINER("3") "," CONTAINER("2")),
         3000},
        {"a sidecar is added", CONTAINERS(CONTAINER("1")) INIT_CONTAINERS(SIDECAR("2")), 3000},
        {"an init container after a sidecar",
         CONTAINERS(CONTAINER("1")) INIT_CONTAINERS(SIDECAR("2") "," CONTAINER("4")), 6000},
        {"an init container before a sidecar",
         CONTAINERS(CONTAINER("1")) INIT_CONTAINERS(CONTAINER("4") "," SIDECAR("2")), 4000},
        {"overhead is added", CONTAINERS(CONTAINER("1")) ", 'overhead': {'cpu': '250m'}", 1250},
        {"a pod-level request", CONTAINERS(CONTAINER("1")) ", " REQUESTS("5"), 5000},
        {"a pod-level limit alone", CONTAINERS("{}") ", 'resources': {'limits': {'cpu': 5}}", 5000},
        {"a pod-level limit and a container request",
         CONTAINERS(CONTAINER("1")) ", 'resources': {'limits': {'cpu': 5}}", 1000},
        {"an override replaces only regular containers", CONTAINERS(CONTAINER("8")) INIT_CONTAINERS(CONTAINER("2")),
         2000, "'main': {}"},
        {"the sum saturates", CONTAINERS(CONTAINER("1e30") "," CONTAINER("1e30")), INT64_MAX},
        {"invalid quantities", CONTAINERS(CONTAINER("-1") "," CONTAINER("many")), 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *pod_spec = test_parse_json("{%s}", cases[i].pod_spec);
        json_auto_t *overrides = test_parse_json("{%s}", cases[i].overrides ?: "");
        json_auto_t *requests = pod_requests_compute(pod_spec, overrides);
        cr_expect_eq(resource_list_get(requests, "cpu"), cases[i].expected_cpu_milli, "%s", cases[i].name);
    }
}
