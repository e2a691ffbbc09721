"""tools/lint/layers.py, on a project that is laid out as precog is."""

import unittest

from sample_project import SampleProject


class Layers(SampleProject):
    def setUp(self) -> None:
        super().setUp()
        self.append("CMakeLists.txt", "add_library(PkgConfig::libpq INTERFACE IMPORTED)")
        self.add_library("common")
        self.add_library("net", "PUBLIC common")
        self.add_library("models", "PUBLIC common")
        self.add_library("routing", "PRIVATE common")
        self.add_library("client/store", "PUBLIC routing PRIVATE net")
        self.add_library("client/postgres", "PUBLIC store PRIVATE PkgConfig::libpq")
        self.add_library("agent", "PUBLIC models net")
        self.add_library("tools/doctor", "PUBLIC net")

    def expect(self, *violations: str) -> None:
        self.assertEqual(self.lint("layers.py").splitlines(), list(violations))

    def test_own_headers_direct_links_and_their_public_links_may_be_included(self) -> None:
        self.append("agent/sampling/poller.h", '#include "agent/agent.h"\n#include "net/net.h"')
        self.append("client/postgres/postgres.cc", '#include "routing/routing.h"')
        self.append("tools/doctor/doctor.cc", '#include "common/common.h"\n#include <sys/socket.h>')
        self.expect()

    def test_an_include_of_what_is_not_linked_is_refused_however_it_is_spelt(self) -> None:
        self.append("routing/include/precog/gate.h", "")
        self.append("net/net.cc", '#include "models/models.h"\n#include "../agent/agent.h"\n'
                                  "  #  include <precog/gate.h>")
        self.expect("net/net.cc:2: includes models/models.h, but net does not link models",
                    "net/net.cc:3: includes ../agent/agent.h, but net does not link agent",
                    "net/net.cc:4: includes precog/gate.h, but net does not link routing")

    def test_a_private_link_is_not_passed_on(self) -> None:
        self.append("client/postgres/postgres.h", '#include "net/net.h"')
        self.expect(
            "client/postgres/postgres.h:2: includes net/net.h, but postgres does not link net")

    def test_targets_in_one_folder_and_their_generated_headers_are_told_apart(self) -> None:
        self.append("common/CMakeLists.txt", """
            set(generated ${PROJECT_BINARY_DIR}/generated/v1/messages.pb.cc)
            file(WRITE ${generated} "")
            add_library(wire STATIC wire.cc ${generated})""")
        self.append("common/wire.cc", "#include <v1/messages.pb.h>")
        self.append("common/wire.h", "")
        self.append("net/net.cc", '#include "common/wire.h"\n#include <v1/messages.pb.h>')
        self.expect("net/net.cc:2: includes common/wire.h, but net does not link wire",
                    "net/net.cc:3: includes v1/messages.pb.h, but net does not link wire")

    def test_tests_may_include_anything_but_may_not_be_included(self) -> None:
        self.add_library("tests/support")
        self.append("tests/support/support.h", '#include "agent/agent.h"')
        self.append("net/net.cc", '#include "tests/support/support.h"')
        self.expect("net/net.cc:2: includes tests/support/support.h, but net does not link support")

    def test_a_file_outside_every_target_is_refused(self) -> None:
        self.append("tools/shared.h", "")
        self.expect("tools/shared.h: belongs to no target")

    def test_a_cycle_of_targets_is_refused(self) -> None:
        self.link("net", "PRIVATE doctor")
        self.assertRegex(self.lint("layers.py"), r"^links form a cycle: .*doctor -> net")

    def test_a_cycle_of_folders_is_refused(self) -> None:
        self.append("common/CMakeLists.txt", "add_library(extras STATIC common.cc)")
        self.link("extras", "PRIVATE net")
        self.assertRegex(self.lint("layers.py"), r"^links form a cycle: .*common/ -> net/")

    def test_the_agent_may_not_reach_the_store_even_indirectly(self) -> None:
        self.add_library("helper", "PRIVATE store")
        self.link("agent", "PRIVATE helper")
        self.expect("agent reaches store, but agent must not depend on client/store")

    def test_the_doctor_may_not_reach_the_agent(self) -> None:
        self.append("CMakeLists.txt", "add_library(sample::agent ALIAS agent)")
        self.link("doctor", "PRIVATE sample::agent")
        self.expect("doctor reaches agent, but tools/doctor must not depend on agent")

    def test_the_client_library_may_reach_neither_the_models_nor_libpq(self) -> None:
        self.link("routing", "PRIVATE models PkgConfig::libpq")
        self.expect(
            "postgres reaches models, but client must not depend on models",
            "store reaches models, but client must not depend on models",
            "store reaches PkgConfig::libpq, but client must not depend on PkgConfig::libpq")

    def test_a_rule_does_not_lapse_when_its_folder_is_renamed(self) -> None:
        (self.root / "tools/doctor").rename(self.root / "tools/checkup")
        lists = self.root / "CMakeLists.txt"
        lists.write_text(lists.read_text().replace("tools/doctor", "tools/checkup"))
        self.expect("the rule that tools/doctor must not reach agent matches no target")

    def test_a_pure_folder_may_not_use_a_clock_socket_thread_or_file(self) -> None:
        planted = {
            "auto now = std::chrono::steady_clock::now();": "a clock",
            "auto now = Instant::clock::now();": "a clock",
            "auto now = std::time(&out);": "a clock",
            "sleep_for(1ms);": "a sleep",
            "::sleep(1);": "a sleep",
            "std::jthread worker;": "a thread",
            "std::shared_mutex lock;": "a thread",
            "int fd = ::socket(AF_INET, SOCK_STREAM, 0);": "a socket",
            "std::ifstream file;": "a file",
            "int seed = 1'000 + std::random_device{}() + 2'000;": "unseeded randomness",
            "#include <thread>": "<thread>",
            "#include <filesystem>": "<filesystem>",
            "#include <sys/socket.h>": "<sys/socket.h>",
            "#include <asio/io_context.hpp>": "<asio/io_context.hpp>"}
        folders = "models", "routing"
        for folder in folders:
            self.append(f"{folder}/planted.h", "\n".join(planted))
        self.expect(*(f"{folder}/planted.h:{line}: {folder}/ must not use {what}"
                      for folder in folders for line, what in enumerate(planted.values(), 1)))

    def test_nor_may_the_headers_that_it_includes(self) -> None:
        self.append("common/clock.h", "auto read() { return std::chrono::system_clock::now(); }")
        self.append("common/common.h", '#include "common/clock.h"')
        self.append("routing/routing.h", '#include "common/common.h"')
        self.expect("common/clock.h:1: routing/ must not use a clock "
                    "(through routing/routing.h -> common/common.h -> common/clock.h)")

    def test_time_types_comments_literals_and_like_names_are_pure(self) -> None:
        self.append("models/models.h", r"""
            #include <Eigen/Core>
            #include <chrono>
            #include <random>
            using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
            // #include <thread>, or std::thread
            /* steady_clock::now()
               #include "agent/agent.h" */
            const char quote = '"', *text = "a \" std::mutex", *raw = R"(" sleep_for)";
            auto state = sample.thread->state + peer.socket() + now + Record::time(0ms);
            std::mt19937 seeded{1};""")
        self.expect()


if __name__ == "__main__":
    unittest.main()
