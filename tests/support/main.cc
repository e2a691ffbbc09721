#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) try {
  // Property tests repeat exactly, unless RC_PARAMS asks for another seed or more cases.
  setenv("RC_PARAMS", "seed=1", 0);
  return Catch::Session{}.run(argc, argv);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}
