#include "agent/failover/failover_monitor.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <format>

#include "agent/log.h"
#include "common/clock.h"
#include "common/printable.h"

namespace precog::agent {

auto FailoverMonitor::on_loop(const auto& handler) {
  const auto guarded = lifetime_.guard([this, handler](const auto& result) {
    const Instant now = clock_now();
    handler(result, now);
    publish_changes(now);
  });
  return [&loop = loop_, guarded](const auto& result) {
    asio::post(loop, std::bind_front(guarded, result));
  };
}

void FailoverMonitor::set_shards(const std::vector<ShardSpec>& specs) {
  std::map<std::string, Listing> listings;
  listed_.clear();
  for (const ShardSpec& spec : specs) {
    if (!spec.listing) continue;
    listings.emplace(spec.name, *spec.listing);
    listed_.emplace(spec.name, spec);
  }
  arbiter_.set_listings(std::move(listings));
  publish_changes(clock_now());
}

void FailoverMonitor::publish(const Verdict& verdict) {
  if (roles_.observe(verdict)) {
    log::warn(printable(std::format("{} {}", verdict.shard, describe_new_role(verdict.role))));
  }
  const Instant now = clock_now();
  arbiter_.accept(verdict, now);
  publish_changes(now);
}

void FailoverMonitor::withdraw(const std::string& shard) {
  roles_.forget(shard);
  arbiter_.withdraw(shard);
  next_.withdraw(shard);
  publish_changes(clock_now());
}

void FailoverMonitor::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  next_.observe(shard, now, sample);
}

void FailoverMonitor::publish_changes(Instant now) {
  const auto changes = arbiter_.take_changes(now);
  for (const Verdict& verdict : changes.verdicts) next_.publish(verdict);
  for (const std::string& line : changes.log_lines) log::warn(printable(line));
  for (const std::string& shard : changes.losing_replicas) ask_for_nominee(shard);
  update_pollers();

  if (arbiter_.next_due() >= armed_for_) return;
  timer_.expires_at(armed_for_ = arbiter_.next_due());
  timer_.async_wait(lifetime_.guard([this](asio::error_code error) {
    if (error) return;
    armed_for_ = Instant::max();
    publish_changes(clock_now());
  }));
}

void FailoverMonitor::update_pollers() {
  const auto& wanted = arbiter_.servers_to_ask();
  std::erase_if(pollers_, [&](const auto& poller) { return !wanted.contains(poller.first); });
  for (const auto& [server, shard] : wanted) {
    if (pollers_.contains(server)) continue;
    // All the servers of a set share one login.
    ConnectionSettings settings = listed_.at(shard).settings;
    if (server != shard) settings.address.endpoint = parse_redis_address(server).endpoint;
    const auto take = on_loop(
        [this](const Verdict& verdict, Instant now) { arbiter_.accept_answer(verdict, now); });
    try {
      pollers_.try_emplace(server, server, std::move(settings), take);
    } catch (const std::system_error&) {
      return;  // It is out of descriptors or threads, and the next review tries again.
    }
  }
}

void FailoverMonitor::ask_for_nominee(const std::string& shard) {
  const ShardSpec& spec = listed_.at(shard);
  const auto take = on_loop([this, shard](const std::optional<std::string>& nominee, Instant now) {
    queries_.erase(shard);
    if (nominee) arbiter_.accept_nominee(shard, *nominee, now);
  });
  try {
    queries_.try_emplace(shard, spec.listing->term.set, spec.sentinel_logins, take);
  } catch (const std::system_error&) {
    return;  // It is out of descriptors or threads, and the Sentinel's announcement will do.
  }
}

}  // namespace precog::agent
