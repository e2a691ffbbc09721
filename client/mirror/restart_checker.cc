#include "client/mirror/restart_checker.h"

#include <utility>

#include "client/store/batch_runner.h"
#include "common/clock.h"
#include "redis/info.h"

namespace precog::client {
namespace {

constexpr std::string_view run_key = "precog:mirror:run";

}  // namespace

void RestartChecker::check(Duration time_slice) {
  const Result info = ask({"INFO", "server"});
  const std::string_view run = info_field(info.reply.text, "run_id");
  if (run.empty()) return;
  const Result stored = ask({"GET", run_key});
  if (!stored.answered()) return;
  const bool has_none = stored.status == Result::Status::no_such_key;
  if (stored.reply.text != run && !(has_none && checked_run_ == run)) {
    // A server that is new to mirroring is scanned too, but it goes on serving reads meanwhile.
    stale_.set_all_stale(shard_, !has_none || !checked_run_.empty());
    if (std::exchange(scanned_run_, run) != run) cursor_ = "0";
    const auto pause_at = clock_now() + time_slice;
    do {
      if (clock_now() >= pause_at || !repair_next_page()) return;
    } while (cursor_ != "0");
  }
  stale_.set_all_stale(shard_, false);
  checked_run_ = run;
  if (stored.reply.text != run) ask({"SET", run_key, run}, Scope::writes);
}

Result RestartChecker::ask(std::initializer_list<std::string_view> command, Scope scope) const {
  return try_once(copy_.primary(shard_), {command.begin(), command.size()}, scope,
                  background_budget());
}

bool RestartChecker::repair_next_page() {
  const Result page = ask({"SCAN", cursor_, "COUNT", std::to_string(repair_page_size)});
  if (page.reply.elements.size() != 2) return false;
  for (const Reply& key : page.reply.elements[1].elements) {
    if (copy_.covers(key.text) && !repairer_.repair(key.text)) return false;
  }
  cursor_ = page.reply.elements[0].text;
  return repairer_.pause();
}

}  // namespace precog::client
