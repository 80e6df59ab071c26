/* Random inputs for scenarios.
 *
 * Use one random call per statement: C does not specify the evaluation order within an initializer, and a seed must
 * produce the same scenario with every compiler. */
#pragma once

#include "tests/simulation/cluster/simulator.h"

int select_random_value(Simulator *sim, int first, int second, int third);
SimStrategy generate_strategy(Simulator *sim);
Release generate_release(Simulator *sim);
SimNodeState generate_node(Simulator *sim);
