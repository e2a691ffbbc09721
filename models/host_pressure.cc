#include "models/host_pressure.h"

#include <format>

namespace precog::models {
namespace {

constexpr Duration pressure_warning_hold = 5s;

struct Sign {
  const char* cause;
  std::format_string<const double&> evidence;
  double reading;
  double threshold;
  Duration must_last;
};

double or_zero(std::optional<std::int64_t> value) { return static_cast<double>(value.value_or(0)); }

}  // namespace

void HostPressure::observe(Instant now, const Readings& readings, const Info& earlier) {
  const Host& host = readings.host;
  const std::array signs{
      Sign{"swap", "the server waits for {:.0f} pages a second from disk",
           or_zero(host.major_faults_per_second), 20, 2500ms},
      Sign{"cpu_throttled", "its cgroup is throttled for {:.0f}% of the time",
           or_zero(host.throttled_percent), 10, 2500ms},
      Sign{"cpu_steal", "the hypervisor takes {:.0f}% of the CPUs' time",
           or_zero(host.steal_percent), 25, 4500ms},
      // Redis holds writes back for two seconds behind a slow fsync, and then blocks.
      Sign{"slow_disk", "an AOF fsync has run for over a second, with {:.0f} pending",
           readings.info.or_zero(Field::pending_fsyncs), 1, 1s},
      Sign{"slow_disk", "{:.0f} AOF write(s) had to go ahead behind an unfinished fsync",
           readings.info.rise(Field::delayed_fsyncs, earlier), 1, 0s},
  };
  static_assert(signs.size() == std::tuple_size_v<decltype(since_)>);

  if (now >= warns_until_) finding_.reset();
  for (std::size_t i = 0; i < signs.size(); ++i) {
    const Sign& sign = signs[i];
    since_[i] =
        sign.reading >= sign.threshold ? std::optional{since_[i].value_or(now)} : std::nullopt;
    const bool lasted = since_[i] && now - *since_[i] >= sign.must_last;
    // The first cause stands while it lasts, so that two at once do not take turns.
    if (!lasted || (finding_ && finding_->cause != sign.cause)) continue;
    finding_ = warning(sign.cause, std::format(sign.evidence, sign.reading));
    warns_until_ = now + pressure_warning_hold;
  }
}

}  // namespace precog::models
