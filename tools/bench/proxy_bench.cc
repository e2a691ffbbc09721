// Measures the proxy beside a direct connection, HAProxy and twemproxy.
#include "tools/bench/proxy_bench.h"

#include "tools/bench/measure.h"

int main(int argc, char** argv) {
  using namespace precog::bench;
  using namespace std::chrono_literals;
  precog::lab::allow_many_descriptors();
  const Parts parts{
      {"speed", [&] { compare_proxies(argc > 2 ? argv[2] : ""); }},
      {"idle", measure_idle_clients},
      {"soak", [&] { soak_proxy(argc > 2 ? std::stoi(argv[2]) * 1s : 1h); }},
  };
  return run_part("proxy_bench [speed [TEXT IN THE ROW'S NAME]|idle|soak [SECONDS]]",
                  argc > 1 ? argv[1] : "speed", parts);
}
