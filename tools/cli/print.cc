#include "tools/cli/print.h"

#include <absl/time/time.h>
#include <google/protobuf/util/json_util.h>
#include <tools/cli/output.pb.h>

#include <format>

#include "common/numbers.h"
#include "common/time.h"

namespace precog::cli {
namespace {

std::string json_line(const Verdict& verdict, absl::Time time) {
  VerdictLine line;
  line.set_shard(verdict.shard);
  line.set_state(std::string{name(verdict.state)});
  for (const auto scope : names(verdict.scopes)) line.add_scopes(std::string{scope});
  line.set_cause(verdict.cause);
  line.set_fraction(rounded(verdict.fraction));
  line.set_forecast(verdict.forecast);
  line.set_risk(rounded(verdict.risk));
  line.set_evidence(verdict.evidence);
  if (verdict.fault_in) line.set_fault_in_ms(to_milliseconds(*verdict.fault_in));
  if (verdict.fault_in_spread)
    line.set_fault_in_spread_ms(to_milliseconds(*verdict.fault_in_spread));
  if (verdict.ends_in) line.set_ends_in_ms(to_milliseconds(*verdict.ends_in));
  line.set_role(std::string{name(verdict.role)});
  if (const auto& replica = verdict.replica) {
    line.set_replica_fit(replica->fit);
    if (replica->staleness) line.set_replica_staleness_ms(to_milliseconds(*replica->staleness));
  }
  line.set_data_lost(verdict.data_lost);
  line.set_shadow(verdict.shadow);
  line.set_time(absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone()));
  for (const OtherCut& cut : verdict.other_cuts) {
    auto& other = *line.add_other_cuts();
    for (const auto scope : names(cut.scopes)) other.add_scopes(std::string{scope});
    other.set_fraction(cut.fraction);
    other.set_cause(cut.cause);
    other.set_forecast(cut.forecast);
  }
  return json_of(line);
}

std::string text_line(const Verdict& verdict, absl::Time time, bool has_new_role) {
  const std::string role = has_new_role ? std::format("; {}", describe_new_role(verdict.role)) : "";
  return printable(std::format("{}  {}  {}{}",
                               absl::FormatTime("%H:%M:%E3S", time, absl::LocalTimeZone()),
                               verdict.shard, summary(verdict), role));
}

}  // namespace

std::string json_of(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string text;
  google::protobuf::util::MessageToJsonString(message, &text, options);
  return text;
}

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::runtime_error{"cannot write to standard output"};
}

void ChangePrinter::print(const Verdict& verdict, std::chrono::system_clock::time_point time) {
  const auto [last, is_new] = last_.try_emplace(verdict.shard, verdict);
  const bool suspended_or_resumed =
      verdict.state == State::cut && verdict.shadow != last->second.shadow;
  const bool has_new_role = roles_.observe(verdict);
  if (!is_new && same_headline(last->second, verdict) && !suspended_or_resumed && !has_new_role) {
    return;
  }
  last->second = verdict;
  const absl::Time at = absl::FromChrono(time);
  std::puts((json_ ? json_line(verdict, at) : text_line(verdict, at, has_new_role)).c_str());
  std::fflush(stdout);
}

}  // namespace precog::cli
