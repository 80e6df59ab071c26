#include "tests/unit/selector/node_generator.h"

#include <math.h>

enum { CORRELATION_RANGE = 6 };

typedef struct {
    ClusterParameters parameters;
    GRand *random;
    double *cumulative_weights; /* indexed by value */
} Generator;

static int sample_skewed_value(const Generator *generator)
{
    double sample =
        g_rand_double(generator->random) * generator->cumulative_weights[generator->parameters.value_count - 1];
    int value = 0;
    while (generator->cumulative_weights[value] < sample)
        value++;
    return value;
}

static void set_label(Node *node, int key, int value)
{
    g_autofree char *key_text = g_strdup_printf("k%d", key);
    g_autofree char *value_text = g_strdup_printf("v%d", value);
    labels_set(&node->labels, key_text, value_text);
}

static void set_random_labels(const Generator *generator, Node *node)
{
    ClusterParameters parameters = generator->parameters;
    int base_value = sample_skewed_value(generator);
    int rare_key = g_rand_int_range(generator->random, 0, parameters.key_count);
    for (int key = 0; key < parameters.key_count; key++) {
        if (parameters.distribution == LABELS_CORRELATED)
            set_label(node, key,
                      (base_value + g_rand_int_range(generator->random, 0, CORRELATION_RANGE)) %
                          parameters.value_count);
        else if (parameters.distribution == LABELS_ONE_RARE && key == rare_key)
            set_label(node, key, g_rand_int_range(generator->random, 0, parameters.value_count));
        else
            set_label(node, key, sample_skewed_value(generator));
    }
}

static void plant_solution(const Generator *generator, GPtrArray *nodes)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (int value = 0; value < generator->parameters.value_count; value++)
        g_ptr_array_add(values, GINT_TO_POINTER(value));
    for (int key = 0; key < generator->parameters.key_count; key++) {
        shuffle_array(values, generator->random);
        for (int i = 0; i < generator->parameters.planted_size; i++)
            set_label(nodes->pdata[i], key, GPOINTER_TO_INT(values->pdata[i]));
    }
}

SelectionFixture *generate_fixture(ClusterParameters parameters, unsigned seed, const char *replicas,
                                   const char *policy)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree double *cumulative_weights = g_new0(double, parameters.value_count);
    for (int value = 0; value < parameters.value_count; value++)
        cumulative_weights[value] = (value > 0 ? cumulative_weights[value - 1] : 0) + pow(value + 1, -parameters.skew);
    Generator generator = {parameters, random, cumulative_weights};
    SelectionFixture *fixture = fixture_new();
    for (int i = 0; i < parameters.node_count; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        set_random_labels(&generator,
                          fixture_add_node(fixture, name, "kubernetes.io/arch=amd64,kubernetes.io/os=linux"));
        fixture_add_eds_pod(fixture, name)->regular_restart_count = g_rand_int_range(random, 0, 4);
    }
    shuffle_array(fixture->nodes, random);
    plant_solution(&generator, fixture->nodes);
    shuffle_array(fixture->nodes, random);

    g_autoptr(GString) canary = g_string_new("");
    g_string_printf(canary, "'replicas': %s, 'nodeAntiAffinityPolicy': '%s', 'nodeAntiAffinityKeys': [", replicas,
                    policy);
    for (int key = 0; key < parameters.key_count; key++)
        g_string_append_printf(canary, "'k%d'%s", key, key + 1 < parameters.key_count ? "," : "]");
    fixture_set_spec(fixture, canary->str, "");
    return fixture;
}
