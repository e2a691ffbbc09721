#include "host/host_reader.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <format>

#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

// The files that an agent sees of a machine with 8,000 kB free, whose server has PID 7.
struct Machine {
  static constexpr std::int64_t host_free = std::int64_t{8000} * 1024;

  Machine() { root.write("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:    8000 kB\n"); }

  void mount_cgroups(std::string_view viewer, std::string_view cgroup,
                     std::string_view point) const {
    const auto file = std::format("proc/{}/mountinfo", viewer);
    root.write(file,
               root.read(file) +
                   std::format("30 1 0:26 {} {} ro shared:4 - cgroup2 none rw\n", cgroup, point));
  }

  void add_cgroup(const std::string& folder, int pid, int free) const {
    root.write(folder + "/cgroup.procs", std::format("{}\n", pid));
    root.write(folder + "/memory.max", std::format("{}\n", 1000 + free));
    root.write(folder + "/memory.current", "1000\n");
    root.write(folder + "/memory.stat", "inactive_file 0\n");
  }

  models::HostStats read() { return reader.read(now += 1s, settings); }
  bool lacks(std::string_view what) const {
    return std::ranges::any_of(reader.gaps(), [&](auto gap) { return gap.starts_with(what); });
  }

  lab::ScratchDirectory root;
  HostReader reader{7, root.path()};
  models::ServerConfig settings{.save_rules = {{3600, 1}}, .dump_file = "shard.rdb"};
  Instant now;
};

}  // namespace

TEST_CASE_METHOD(Machine, "limits and pressure are read under either cgroup version") {
  const bool v2 = GENERATE(false, true);
  const std::string memory = v2 ? "sys/fs/cgroup/pod" : "sys/fs/cgroup/memory/pod";
  const std::string cpu = v2 ? memory : "sys/fs/cgroup/cpu,cpuacct/pod";
  root.write("proc/7/cgroup",
             v2 ? "0::/pod/redis\n" : "4:memory:/pod/redis\n3:cpu,cpuacct:/pod/redis\n0::/\n");
  root.write("proc/self/mountinfo",
             "31 1 0:27 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
             "32 1 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n");
  mount_cgroups("self", "/", "/sys/fs/cgroup");
  std::string crowd;
  for (int pid = 5000; pid >= 7; --pid) crowd += std::format("{}\n", pid);
  root.write(cpu + "/redis/cgroup.procs", "7\n");
  root.write(memory + "/redis/cgroup.procs", crowd);
  root.write(memory + (v2 ? "/redis/memory.max" : "/redis/memory.limit_in_bytes"),
             v2 ? "max\n" : "9223372036854771712\n");
  root.write(memory + (v2 ? "/memory.max" : "/memory.limit_in_bytes"), "5000\n");
  root.write(memory + (v2 ? "/memory.current" : "/memory.usage_in_bytes"), "4500\n");
  root.write(memory + "/memory.stat",
             v2 ? "inactive_file 200\n" : "inactive_file 1\ntotal_inactive_file 200\n");
  const auto read_at = [&](int second) {
    root.write("proc/7/task/7/stat", std::format("7 (redis) S 1 7 7 0 -1 0 0 0 {} 0", 50 * second));
    root.write("proc/stat",
               std::format("cpu  {0} 0 {0} {0} 0 0 0 {0} 0 0\ncpu0 1\n", 100 * second));
    root.write(cpu + "/redis/cpu.stat",
               v2 ? std::format("throttled_usec {}00000\n", 3 * second)
                  : std::format("throttled_time {}00000000\n", 3 * second));
    return read();
  };
  CHECK(read_at(1) == models::HostStats{.memory_free = 700});
  CHECK(read_at(2) == models::HostStats{.memory_free = 700,
                                        .major_faults_per_second = 50,
                                        .throttled_percent = 30,
                                        .steal_percent = 25});
}

TEST_CASE_METHOD(Machine, "memory is free up to the lowest limit") {
  root.write("proc/7/cgroup", "0::/redis\n");
  mount_cgroups("self", "/", "/sys/fs/cgroup");
  add_cgroup("sys/fs/cgroup/redis", 7, 500);
  CHECK(read().memory_free == 500);
  root.write("sys/fs/cgroup/redis/memory.high", "1200\n");
  CHECK(read().memory_free == 200);
  root.write("sys/fs/cgroup/redis/memory.max", "max\n");
  root.write("sys/fs/cgroup/redis/memory.high", "900\n");
  CHECK(read().memory_free == 0);
  root.write("sys/fs/cgroup/redis/memory.high", "max\n");
  CHECK(read().memory_free == host_free);
}

TEST_CASE_METHOD(Machine, "a v1 limit counts though the cgroup that sets it is not mounted") {
  root.write("proc/7/cgroup", "4:memory:/docker/a\n");
  root.write("proc/self/mountinfo", "31 1 0:27 /docker/a /memory ro - cgroup cgroup rw,memory\n");
  root.write("memory/cgroup.procs", "7\n");
  root.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("memory/memory.usage_in_bytes", "1000\n");
  root.write("memory/memory.stat", "hierarchical_memory_limit 1300\n");
  CHECK(read().memory_free == 300);
}

TEST_CASE_METHOD(Machine, "a server that is moved is followed to its new cgroup at once") {
  mount_cgroups("self", "/", "/sys/fs/cgroup");
  for (const int free : {100, 200}) {
    root.write("proc/7/cgroup", std::format("0::/{}\n", free));
    add_cgroup(std::format("sys/fs/cgroup/{}", free), 7, free);
    root.write(std::format("sys/fs/cgroup/{}/cpu.stat", free),
               std::format("throttled_usec {}00000\n", free));
    const auto host = read();
    CHECK(host.memory_free == free);
    CHECK_FALSE(host.throttled_percent);
  }
}

TEST_CASE_METHOD(Machine, "a sidecar in its own cgroup namespace reads the server's, or says so") {
  root.write("proc/7/cgroup", "0::/../redis\n");
  mount_cgroups("self", "/", "/sys/fs/cgroup");
  add_cgroup("sys/fs/cgroup", 8, 10);
  std::optional<std::int64_t> expected;
  SECTION("with no way to it") {}
  SECTION("as the server's user, through the server's mounts") {
    mount_cgroups("7", "/../redis", "/sys/fs/cgroup");
    add_cgroup("proc/7/root/sys/fs/cgroup", 7, 500);
    expected = 500;
  }
  SECTION("through the host's hierarchy, where other pods have a cgroup of the same name") {
    mount_cgroups("self", "/../../..", "/host\\040cgroups");
    add_cgroup("host cgroups/pods/a/redis", 0, 20);
    add_cgroup("host cgroups/pods/b/redis", 7, 500);
    add_cgroup("host cgroups/pods/c/redis", 0, 30);
    add_cgroup("host cgroups/pods/b", 0, 400);
    expected = 400;
  }
  CHECK(read().memory_free == expected);
  CHECK(lacks("its cgroup") == !expected);
}

TEST_CASE_METHOD(Machine, "without cgroups, the host's memory is the limit") {
  CHECK(read().memory_free == host_free);
  CHECK_FALSE(lacks("its cgroup"));
}

TEST_CASE_METHOD(Machine, "another user finds the server's disk and dump by their device") {
  settings.directory = "/data";
  root.write("proc/7/mountinfo",
             "51 50 8:2 /volumes/a /data rw - ext4 /dev/sda2 rw\n"
             "50 49 0:40 / / rw - overlay overlay rw\n");
  root.write("data/shard.rdb", "not the server's");
  root.write("mnt/volumes/a/shard.rdb", "12345");
  std::string mounts = "1 1 8:1 / / rw - ext4 /dev/sda1 rw\n";
  bool sees_disk = false;
  std::optional<std::int64_t> dump_size;
  SECTION("under another path") {
    mounts += "2 1 8:2 / /mnt ro - ext4 /dev/sda2 rw\n";
    sees_disk = true;
    dump_size = 5;
  }
  SECTION("with only another folder of it mounted") {
    mounts += "2 1 8:2 /volumes/a/empty /mnt ro - ext4 /dev/sda2 rw\n";
    sees_disk = true;
  }
  SECTION("with none of it mounted") {}
  SECTION("with its mount hidden by another") {
    mounts += "2 1 8:2 /volumes /mnt/volumes ro - ext4 /dev/sda2 rw\n";
    mounts += "3 1 0:9 / /mnt ro - tmpfs tmpfs rw\n";
  }
  root.write("proc/self/mountinfo", mounts);
  const auto host = read();
  CHECK(host.disk_free.has_value() == sees_disk);
  CHECK(lacks("the disk") == !sees_disk);
  CHECK(host.dump_size == dump_size);
  CHECK(lacks("its dump") == (sees_disk && !dump_size));
}

TEST_CASE_METHOD(Machine, "the server's settings lead to no file but a dump in its folder") {
  using namespace std::string_literals;
  for (const char* file : {"proc/7/mountinfo", "proc/self/mountinfo"}) {
    root.write(file, "1 1 8:1 / / rw - ext4 /dev/sda1 rw\n");
  }
  root.write("data/shard.rdb", "12345");
  std::filesystem::create_symlink(root.write("other", "123"), root.path() / "data/link");
  settings.directory = "/data";
  REQUIRE(read().dump_size == 5);
  SECTION("by name") {
    settings.dump_file =
        GENERATE("../other"s, "/other"s, ".."s, "link"s, "shard.rdb\0x"s, std::string(10'000, 'x'));
  }
  SECTION("by folder") {
    settings.directory = GENERATE(""s, "data"s, "/data/../data"s, "/data\0x"s);
  }
  CHECK_FALSE(read().dump_size);
}

}  // namespace precog
