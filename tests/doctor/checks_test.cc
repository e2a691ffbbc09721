#include <catch2/catch.hpp>

#include <format>

#include "redis/samples/info_parser.h"
#include "tools/doctor/diagnosis.h"
#include "tools/doctor/gather.h"
#include "tools/lab/scratch_directory.h"

namespace precog::doctor {
namespace {

using Catch::Contains;

constexpr std::int64_t megabyte = 1 << 20;
constexpr std::int64_t gigabyte = 1 << 30;

// A healthy server of 2 GB that saves, as process 7 of a host with four CPUs and 8 GB free.
struct ServerFixture {
  ServerFixture() {
    add_process(7, "redis-server", 1, 2 * gigabyte);
    set_status("0-3");
    set_free(8 * gigabyte);
    set_file_limit(65'535);
    root.write("proc/uptime", "1000.00 3000.00\n");
    root.write("proc/sys/vm/overcommit_memory", "1\n");
    root.write("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    root.write("sys/devices/system/cpu/online", "0-3\n");
    root.write("sys/class/net/eth0/device/msi_irqs/40", "msix\n");
    root.write("sys/kernel/irq/40/per_cpu_count", "8000000,1000000,0,0\n");
    root.write("proc/irq/40/effective_affinity_list", "0\n");
    // A disk's interrupt, which the check must ignore.
    root.write("sys/kernel/irq/41/per_cpu_count", "0,0,9000000,0\n");
    root.write("proc/irq/41/effective_affinity_list", "2\n");
  }

  void add_process(int pid, const char* name, int parent, std::int64_t rss, int cpu = 2) const {
    std::string stat = std::format("{} ({}) S {}", pid, name, parent);
    for (int field = 5; field <= 52; ++field) {
      stat += std::format(" {}", field == 24 ? rss / getpagesize() : field == 39 ? cpu : 0);
    }
    root.write(std::format("proc/{}/stat", pid), stat);
  }
  void set_status(const char* cpus, int huge_pages = 1, int swapped_kb = 0) const {
    root.write("proc/7/status",
               std::format("VmSwap:\t{:8} kB\nTHP_enabled:\t{}\nCpus_allowed_list:\t{}\n",
                           swapped_kb, huge_pages, cpus));
  }
  void set_free(std::int64_t bytes) const {
    root.write("proc/meminfo", std::format("MemAvailable:  {} kB\nCommitLimit:  5000000 kB\n"
                                           "Committed_AS:  4000000 kB\n",
                                           bytes / 1024));
  }
  void set_file_limit(int files) const {
    root.write("proc/7/limits", std::format("Max open files   {0}   {0}   files\n", files));
  }
  template <typename Value>
  void set(const char* field, Value value) {
    info[field] = std::format("{}", value);
  }

  Diagnosis diagnosis() {
    std::string text;
    for (const auto& [field, value] : info) text += std::format("{}:{}\r\n", field, value);
    facts.info = parse_info(text).info;
    facts.raw_info = info_values(text);
    facts.config = config;
    facts.host = read_host(7, root.path());
    return diagnose(facts);
  }

  // "warning swap, advice backlog"
  std::string findings() {
    std::string text;
    for (const Finding& finding : diagnosis().findings) {
      text +=
          std::format("{}{} {}", text.empty() ? "" : ", ", name(finding.severity), finding.check);
      CHECK_FALSE(finding.fix.empty());
      CHECK_FALSE(finding.figures.empty());
    }
    return text;
  }
  std::string summary() { return diagnosis().findings.at(0).summary; }

  lab::ScratchDirectory root;
  std::map<std::string, std::string> info{
      {"redis_version", "7.0.15"},       {"role", "master"},
      {"used_memory", "2000000000"},     {"used_memory_rss", "2147483648"},
      {"maxmemory", "2500000000"},       {"maxmemory_policy", "allkeys-lru"},
      {"mem_allocator", "jemalloc-5.3"}, {"connected_clients", "50"},
      {"maxclients", "10000"},           {"rdb_last_bgsave_status", "ok"},
      {"repl_backlog_size", "1048576"},  {"db0", "keys=5000000,expires=0"}};
  NamedValues config{"CONFIG GET",
                     {{"latency-monitor-threshold", "10"},
                      {"hash-max-ziplist-entries", "512"},
                      {"save", "60 1"},
                      {"client-output-buffer-limit", "slave 268435456 67108864 60"}}};
  Facts facts{.deadline = 250ms,
              .settings = {.save_rules = {{60, 1}}, .replica_buffer_limit = 256 * megabyte},
              .commands = std::map<std::string, CommandUse>{{"hgetall", {1e9, 4us}}},
              .slow_log = std::map<std::string, Spikes>{},
              .latency = std::map<std::string, Spikes>{},
              .users = std::vector<User>{{"admin", true, {"KEYS"}}, {"app"}}};
};

}  // namespace

TEST_CASE_METHOD(ServerFixture,
                 "a healthy server passes every check, also in states that only look alarming") {
  SECTION("as it is") {}
  SECTION("a full LRU cache") { set("maxmemory", 2'000'000'000); }
  SECTION("a full cache whose keys all expire") {
    set("maxmemory", 2'000'000'000);
    set("maxmemory_policy", "volatile-lru");
    set("db0", "keys=5000000,expires=5000000");
  }
  SECTION("a ratio of 10 on an empty server") {
    set("used_memory", megabyte);
    set("used_memory_rss", 10 * megabyte);
  }
  SECTION("a pool at 80%") { set("connected_clients", 8000); }
  SECTION("a failed save, with saving since turned off") {
    set("rdb_last_bgsave_status", "err");
    config.by_name["save"] = "";
  }
  SECTION("a replica's first sync") {
    set("role", "slave");
    set("master_link_status", "down");
    set("master_sync_in_progress", 1);
  }
  CHECK(findings().empty());
  CHECK(diagnosis().unchecked.empty());
  CHECK(exit_status(diagnosis()) == 0);
}

TEST_CASE_METHOD(
    ServerFixture,
    "headroom for a fork depends on the last fork and on the other servers of the host") {
  set("maxmemory", 2'000'000'000);
  SECTION("alone") {
    set_free(gigabyte);
    CHECK(findings() == "warning fork_headroom");
    set("rdb_last_cow_size", 100 * megabyte);
    CHECK(findings() == "advice fork_headroom");
    set("rdb_last_cow_size", 1100 * megabyte);
    CHECK(findings() == "critical fork_headroom");
    CHECK(exit_status(diagnosis()) == 4);
    facts.settings.save_rules.clear();
    CHECK(findings().empty());
  }
  SECTION("in a cgroup") {
    root.write("proc/7/cgroup", "0::/pod\n");
    root.write("proc/self/mountinfo", "2 1 0:2 / /sys/fs/cgroup rw - cgroup2 none rw\n");
    root.write("sys/fs/cgroup/pod/cgroup.procs", "7\n");
    root.write("sys/fs/cgroup/pod/memory.max", std::to_string(3 * gigabyte));
    root.write("sys/fs/cgroup/pod/memory.current", std::to_string(2 * gigabyte));
    root.write("sys/fs/cgroup/pod/memory.stat", "inactive_file 0\n");
    CHECK_THAT(summary(), Contains("1.00 GB is free"));
  }
  SECTION("among others") {
    add_process(8, "redis-server", 7, 2 * gigabyte);  // A save in progress.
    add_process(9, "postgres", 1, 20 * gigabyte);
    add_process(10, "redis-server", 1, 5 * gigabyte);
    CHECK(findings().empty());
    add_process(11, "valkey-server", 1, 10 * gigabyte);
    CHECK(findings() == "warning fork_headroom");
    CHECK_THAT(summary(), Contains("3 servers on this host hold 17.00 GB, and 8.00 GB is free"));
  }
  SECTION("with a maxmemory that the host cannot honour") {
    set("maxmemory", 20 * gigabyte);
    CHECK_THAT(summary(), Contains("the kernel would kill it first"));
  }
}

TEST_CASE_METHOD(ServerFixture, "a kernel setting is reported only where it affects the server") {
  SECTION("huge pages") {
    root.write("sys/kernel/mm/transparent_hugepage/enabled", "[always] madvise never\n");
    CHECK(findings() == "warning huge_pages");
    set_status("0-3", 0);
    CHECK(findings().empty());
  }
  SECTION("overcommit") {
    root.write("proc/sys/vm/overcommit_memory", "0\n");
    CHECK(findings() == "advice overcommit");
    root.write("proc/sys/vm/overcommit_memory", "2\n");
    CHECK(findings() == "critical overcommit");
  }
  SECTION("swap") {
    set_status("0-3", 1, 500'000);
    CHECK(findings() == "warning swap");
  }
  SECTION("open files") {
    set_file_limit(1024);
    CHECK(findings() == "warning file_limit");
    set("maxclients", 992);
    CHECK(findings() == "advice file_limit");
    set("maxclients", 5000);
    set_file_limit(5032);
    CHECK(findings().empty());
  }
  SECTION("interrupts") {
    add_process(7, "redis-server", 1, 2 * gigabyte, 0);
    CHECK(findings() == "advice interrupts");
    set_status("0-1");
    CHECK(findings().empty());
    set_status("0");
    CHECK(findings() == "warning interrupts");
    CHECK_THAT(summary(), Contains("CPU 0, which takes 9000"));
    root.write("proc/irq/40/effective_affinity_list", "3\n");
    CHECK(findings().empty());
  }
  SECTION("a file that is missing") {
    std::filesystem::remove_all(root.path() / "sys");
    const auto unchecked = diagnosis().unchecked;
    REQUIRE(unchecked.size() == 2);
    CHECK(unchecked[0].reason == "cannot read /sys/kernel/mm/transparent_hugepage/enabled");
    CHECK(unchecked[1].check == "interrupts");
  }
}

TEST_CASE_METHOD(ServerFixture, "memory checks cover eviction, fragmentation and encodings") {
  SECTION("eviction") {
    set("maxmemory_policy", "volatile-lru");
    CHECK(findings() == "advice eviction");
    set("maxmemory", 2'100'000'000);
    CHECK(findings() == "warning eviction");
    set("maxmemory", 2'000'000'000);
    CHECK(findings() == "critical eviction");
  }
  SECTION("fragmentation") {
    set("used_memory", 500 * megabyte);
    set("allocator_frag_bytes", gigabyte);
    CHECK(findings() == "warning fragmentation");
    CHECK_THAT(diagnosis().findings[0].fix, Contains("activedefrag"));
    set("allocator_frag_bytes", megabyte);
    CHECK_THAT(diagnosis().findings[0].fix, Contains("MEMORY PURGE"));
  }
  SECTION("encodings") {
    config.by_name["hash-max-ziplist-entries"] = GENERATE("0", "100000");
    CHECK(diagnosis().findings.at(0).fix == "CONFIG SET hash-max-ziplist-entries 512");
  }
}

TEST_CASE_METHOD(ServerFixture, "replication buffers are compared with the write rate") {
  set("connected_slaves", 1);
  facts.replicated_bytes_per_second = 10'000.0;
  CHECK(findings().empty());
  facts.replicated_bytes_per_second = 0.5 * megabyte;
  CHECK(findings() == "advice backlog");
  CHECK_THAT(diagnosis().findings[0].fix, Contains("repl-backlog-size 30mb"));
  // A sync of 400 s queues 200 MB: under the hard limit, but over the soft one for too long.
  set("rdb_last_bgsave_time_sec", 200);
  CHECK(findings() == "warning replica_buffer, advice backlog");
}

TEST_CASE_METHOD(ServerFixture,
                 "stalls are compared with the deadline, and findings come worst first") {
  facts.commands = std::map<std::string, CommandUse>{{"keys", {3, 10us}}, {"smembers", {9, 5ms}}};
  facts.latency = std::map<std::string, Spikes>{{"fork", {2, 40ms}}};
  set("connected_clients", 10'000);
  CHECK(findings() ==
        "critical connections, warning linear_commands, advice linear_commands, "
        "advice latency_events");
  CHECK_THAT(diagnosis().findings[1].summary, Contains("5000000 keys, expect 800 ms"));
  facts.deadline = 30ms;
  CHECK_THAT(findings(), Contains("warning latency_events"));
}

TEST_CASE_METHOD(ServerFixture, "a user without a password is a warning only beyond this machine") {
  facts.users = std::vector<User>{{"default", false, {"FLUSHALL"}}};
  config.by_name["protected-mode"] = "no";
  config.by_name["bind"] = "127.0.0.1 -::1";
  CHECK(findings() == "advice dangerous_commands");
  config.by_name["bind"] = "* -::*";
  CHECK(findings() == "warning dangerous_commands");
  CHECK(exit_status(diagnosis()) == 3);
  config.by_name["protected-mode"] = "yes";
  CHECK(findings() == "advice dangerous_commands");
}

TEST_CASE_METHOD(ServerFixture,
                 "a vendor's sparse or hostile INFO gives no finding and no raw bytes") {
  info = {{"redis_version", "7\x1b[2J\xff"}, {"maxmemory", "nan"}, {"used_memory", "1e999"}};
  CHECK(findings().empty());
  CHECK(diagnosis().server == R"(Redis 7\x1b[2J\xff)");
  CHECK(diagnosis().unchecked.at(1).reason == "INFO gives no maxmemory");
}

}  // namespace precog::doctor
