#include "trace/state_file.h"

#include "trace/learned_state_codec.h"
#include "trace/record_framing.h"

namespace precog::trace {
namespace {

constexpr std::string_view magic = "precog state\n";

}  // namespace

std::string serialize_state(const ShardState& state, Duration wall_offset) {
  const auto& [shard, deadline, learned] = state;
  stored::ShardState wire;
  wire.set_version(format_version);
  wire.set_shard(shard);
  wire.set_deadline_us(deadline.count());
  *wire.mutable_memory() = encode(learned, wall_offset);
  std::string bytes{magic};
  append_record(bytes, 0, wire.SerializeAsString());
  return bytes;
}

ShardState parse_state(std::string_view bytes, Duration wall_offset) {
  if (!bytes.starts_with(magic)) throw std::runtime_error{"it is not a precog state file"};
  bytes.remove_prefix(magic.size());
  const auto message = take_record(bytes, 0);
  stored::ShardState wire;
  check_intact(message && wire.ParseFromString(std::string{*message}));
  check_version(wire.version());
  return {wire.shard(), duration_from(wire.deadline_us()), decode(wire.memory(), -wall_offset)};
}

}  // namespace precog::trace
