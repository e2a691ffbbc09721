#include "models/host_pressure.h"

#include <format>
#include <ranges>

namespace precog::models {
namespace {

constexpr Duration pressure_warning_hold = 5s;

struct Indicator {
  const char* cause;
  std::format_string<const double&> evidence;
  double reading;
  double threshold;
  Duration must_last;
};

double or_zero(std::optional<std::int64_t> value) { return static_cast<double>(value.value_or(0)); }

}  // namespace

void HostPressure::observe(Instant now, const ServerReadings& readings, const Info& earlier) {
  const HostStats& host = readings.host;
  const std::array indicators{
      Indicator{"swap", "the server waits for {:.0f} pages a second from disk",
                or_zero(host.major_faults_per_second), 20, 2500ms},
      Indicator{"cpu_throttled", "its cgroup is throttled for {:.0f}% of the time",
                or_zero(host.throttled_percent), 10, 2500ms},
      Indicator{"cpu_steal", "the hypervisor takes {:.0f}% of the CPUs' time",
                or_zero(host.steal_percent), 25, 4500ms},
      // Redis holds writes back for two seconds behind a slow fsync, and then blocks.
      Indicator{"slow_disk", "an AOF fsync has run for over a second, with {:.0f} pending",
                readings.info.or_zero(InfoField::pending_fsyncs), 1, 1s},
      Indicator{"slow_disk", "{:.0f} AOF write(s) had to go ahead behind an unfinished fsync",
                readings.info.rise(InfoField::delayed_fsyncs, earlier), 1, 0s},
  };
  static_assert(indicators.size() == std::tuple_size_v<decltype(since_)>);

  if (now >= warns_until_) assessment_.reset();
  for (auto&& [indicator, since] : std::views::zip(indicators, since_)) {
    since = indicator.reading >= indicator.threshold ? std::optional{since.value_or(now)}
                                                     : std::nullopt;
    const bool lasted = since && now - *since >= indicator.must_last;
    // Keep the first cause while it lasts, so that two simultaneous causes do not alternate.
    if (!lasted || (assessment_ && assessment_->cause != indicator.cause)) continue;
    assessment_ = warning(indicator.cause, std::format(indicator.evidence, indicator.reading));
    warns_until_ = now + pressure_warning_hold;
  }
}

}  // namespace precog::models
