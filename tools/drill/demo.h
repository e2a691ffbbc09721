#pragma once

namespace precog::drill {

// Runs the scenario "demo" for callers with and without precog, and prints a row each second.
void run_demo();

}  // namespace precog::drill
