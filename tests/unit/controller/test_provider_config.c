#include "controller/analysis/provider_config.h"

#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define PROMETHEUS "'name':'p','type':'prometheus','address':'http://127.0.0.1:1'"
#define WITH_ADDRESS(address) "{'name':'p','type':'prometheus','address':'" address "'}"

Test(provider_config, parse_error_names_the_invalid_field)
{
    static const struct {
        const char *entries, *expected_prefix;
    } cases[] = {
        {"7", "providers[0]: expected a mapping"},
        {"{}", "providers[0].name: is required"},
        {"{'name':'p','address':'http://a'}", "providers[0].type: is required"},
        {"{'name':'p','type':'datadog'}", "providers[0].type: expected one of"},
        {"{" PROMETHEUS ",'namespace':'a'}", "providers[0].namespace: unknown field"},
        {"{" PROMETHEUS "},{" PROMETHEUS "}", "providers[1].name: duplicates the name of an earlier provider"},
        {WITH_ADDRESS("ftp://a"), "providers[0].address: "},
        {WITH_ADDRESS("prometheus:9090"), "providers[0].address: "},
        {WITH_ADDRESS("http://"), "providers[0].address: "},
        {WITH_ADDRESS("http://user:secret@a"), "providers[0].address: "},
        {WITH_ADDRESS("http://a/?b"), "providers[0].address: "},
        {"{" PROMETHEUS ",'namespaces':'*'}", "providers[0].namespaces: expected a list"},
        {"{" PROMETHEUS ",'namespaces':['a','team-*']}", "providers[0].namespaces[1]: "},
        {"{" PROMETHEUS ",'paths':['/a']}", "providers[0].paths: not allowed when type is \"prometheus\""},
        {"{" PROMETHEUS ",'proxyURL':''}", "providers[0].proxyURL: "},
        {"{" PROMETHEUS ",'proxyURL':'proxy:3128'}", "providers[0].proxyURL: "},
        {"{" PROMETHEUS ",'proxyURL':'ftp://a'}", "providers[0].proxyURL: "},
        {"{" PROMETHEUS ",'proxyURL':'http://'}", "providers[0].proxyURL: "},
        {"{" PROMETHEUS ",'proxyURL':'http://a/path'}", "providers[0].proxyURL: "},
        {"{" PROMETHEUS ",'proxyURL':'http://a:port'}", "providers[0].proxyURL: "},
        {"{" PROMETHEUS ",'timeout':'0s'}", "providers[0].timeout: "},
        {"{" PROMETHEUS ",'basicAuth':{'username':'u'}}", "providers[0].basicAuth.passwordFile: is required"},
        {"{" PROMETHEUS ",'basicAuth':{'username':'u','passwordFile':'f'},'bearerTokenFile':'f'}",
         "providers[0].basicAuth: "},
        {"{'name':'w','type':'webhook','address':'http://a'}", "providers[0].paths: at least one is required"},
        {"{'name':'w','type':'webhook','address':'http://a','paths':['check']}", "providers[0].paths[0]: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *config = test_parse_json("{'providers':[%s]}", cases[i].entries);
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) providers = provider_config_parse(config, &error);
        cr_expect(!providers && g_str_has_prefix(error->message, cases[i].expected_prefix), "%s: %s", cases[i].entries,
                  error ? error->message : "accepted");
    }
}

Test(provider_config, namespace_can_use_only_granted_providers_and_paths)
{
#define NOT_GRANTED \
    "provider: no provider with this name is granted to this namespace; check the controller's --providers file"
#define PATH_NOT_LISTED "path: is not listed in the provider's paths"
    static const struct {
        const char *name, *namespace;
        Gate gate;
        const char *expected;
    } cases[] = {
        {"all namespaces", "any", {GATE_METRIC, .provider = "shared"}, "granted"},
        {"no namespaces by default", "team", {GATE_METRIC, .provider = "p"}, NOT_GRANTED},
        {"no such provider", "team", {GATE_METRIC, .provider = "other"}, NOT_GRANTED},
        {"a listed path", "team", {GATE_WEBHOOK, .provider = "qa", .path = "/check"}, "granted"},
        {"a promotion confirmation", "team", {GATE_CONFIRM_PROMOTION, .provider = "qa", .path = "/check"}, "granted"},
        {"a namespace with the same prefix", "team-b", {GATE_WEBHOOK, .provider = "qa", .path = "/check"}, NOT_GRANTED},
        {"the type is hidden from an unauthorized namespace", "other", {GATE_METRIC, .provider = "qa"}, NOT_GRANTED},
        {"a path under a listed path",
         "team",
         {GATE_WEBHOOK, .provider = "qa", .path = "/check/../admin"},
         PATH_NOT_LISTED},
        {"a listed path with a query string",
         "team",
         {GATE_WEBHOOK, .provider = "qa", .path = "/check?a"},
         PATH_NOT_LISTED},
        {"a metric with a webhook provider",
         "team",
         {GATE_METRIC, .provider = "qa"},
         "provider: a metric requires a provider of type \"prometheus\""},
        {"a webhook with a Prometheus provider",
         "team",
         {GATE_WEBHOOK, .provider = "shared", .path = "/-/quit"},
         "provider: a webhook requires a provider of type \"webhook\""},
    };
    json_auto_t *config =
        test_parse_json("{'providers':[{" PROMETHEUS "},"
                        "{'name':'shared','type':'prometheus','address':'https://[::1]:1/a/','namespaces':['*']},"
                        "{'name':'qa','type':'webhook','address':'http://a','proxyURL':'socks5://"
                        "u:p@b:1080','namespaces':['team'],'paths':['/check']}]}");
    g_autoptr(GArray) providers = provider_config_parse(config, NULL);
    cr_assert(providers);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        const Provider *provider =
            provider_config_authorize_gate(providers, cases[i].namespace, &cases[i].gate, &error);
        cr_expect_str_eq(provider ? "granted" : error->message, cases[i].expected, "%s", cases[i].name);
    }
}
