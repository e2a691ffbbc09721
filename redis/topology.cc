#include "redis/topology.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <span>
#include <stdexcept>

#include "common/text.h"

namespace precog {
namespace {

constexpr auto npos = std::string_view::npos;

// CRC-16/XMODEM, a byte at a time.
constexpr auto crc_table = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

// An address that a server reports must not supply credentials, a path or a scheme.
std::optional<Endpoint> endpoint_at(std::string_view host, std::string_view port) {
  if (host.empty() || port.empty()) return std::nullopt;
  const auto text = std::format("{}:{}", host, port);
  if (text.find_first_of("@/?") != npos) return std::nullopt;
  try {
    return parse_redis_address(text).endpoint;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

// The port follows the last colon, since Redis prints IPv6 without brackets.
std::pair<std::string_view, std::string_view> host_and_port(std::string_view address) {
  const auto colon = address.rfind(':');
  if (colon == npos) return {};
  return {address.substr(0, colon), address.substr(colon + 1)};
}

std::string_view host_of(const Endpoint& asked) {
  return asked.is_unix() ? std::string_view{"127.0.0.1"} : asked.host;
}

bool has_flag(std::string_view flags, std::string_view flag) {
  return std::ranges::contains(split(flags, ','), flag);
}

void sort_by_name(std::vector<Member>& members) {
  std::ranges::sort(members, {}, [](const Member& member) { return member.endpoint.name(); });
}

// The server's cluster-preferred-endpoint-type.
enum class Naming { ip, host_name, as_asked };

// Each node in CLUSTER SLOTS lists, after its endpoint, port and id, the names not preferred.
Naming naming_in(const Reply& slots) {
  if (slots.elements.empty() || slots.elements[0].elements.size() < 3) return Naming::ip;
  const auto& node = slots.elements[0].elements[2].elements;
  if (node.size() < 4) return Naming::ip;
  if (node[0].type == Reply::Type::nil) return Naming::as_asked;
  const bool lists_ip = std::ranges::contains(node[3].elements, "ip", &Reply::text);
  return lists_ip ? Naming::host_name : Naming::ip;
}

// `address` is ip:port@bus[,hostname[,key=value...]].
std::optional<Member> parse_node(std::string_view address, std::string_view flags, Naming naming,
                                 const RedisAddress& asked) {
  if (has_flag(flags, "noaddr") || has_flag(flags, "handshake")) return std::nullopt;
  Member member{.answered = has_flag(flags, "myself"), .failed = has_flag(flags, "fail")};
  const auto [location, extras] = split_once(address, ',');
  auto [ip, port] = host_and_port(split_once(location, '@').first);
  // A node learns its own ip only from another.
  if (ip.empty() && member.answered) ip = host_of(asked.endpoint);
  for (const auto extra : split(extras, ',')) {
    const auto [key, value] = split_once(extra, '=');
    if (key == (asked.tls ? "tls-port" : "tcp-port") && value != "0") port = value;
  }
  const auto by_ip = endpoint_at(ip, port);
  const auto by_name = endpoint_at(split_once(extras, ',').first, port);
  auto preferred = naming == Naming::host_name && by_name ? by_name : by_ip;
  if (naming == Naming::as_asked) preferred = endpoint_at(host_of(asked.endpoint), port);
  if (!preferred) return std::nullopt;
  member.endpoint = *preferred;
  for (const auto& other : {by_ip, by_name != by_ip ? by_name : std::nullopt}) {
    if (other && other != preferred) member.other_names.push_back(other->name());
  }
  return member;
}

// Skips migrating slots, such as [93->-id], and whatever else is not a range.
std::vector<SlotRange> parse_slots(std::span<const std::string_view> words) {
  std::vector<SlotRange> ranges;
  for (const auto word : words) {
    const auto [from, to] = split_once(word, '-');
    const auto first = parse_number<std::uint16_t>(from);
    const auto last = from == word ? first : parse_number<std::uint16_t>(to);
    if (first && last && *first <= *last && *last < slot_count) ranges.push_back({*first, *last});
  }
  return ranges;
}

std::optional<Member> parse_sentinel_member(const Reply& entry) {
  const auto endpoint = endpoint_at(sentinel_field(entry, "ip"), sentinel_field(entry, "port"));
  if (!endpoint) return std::nullopt;
  const auto flags = sentinel_field(entry, "flags");
  return Member{.endpoint = *endpoint,
                .failed = has_flag(flags, "s_down") || has_flag(flags, "o_down")};
}

}  // namespace

std::string_view hash_tag(std::string_view key) {
  const auto open = key.find('{');
  if (open == npos) return key;
  const auto close = key.find('}', open);
  return close == npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

std::uint16_t key_slot(std::string_view key) {
  std::uint16_t crc = 0;
  for (const unsigned char byte : hash_tag(key)) {
    crc = static_cast<std::uint16_t>((crc << 8) ^ crc_table[(crc >> 8) ^ byte]);
  }
  return crc % slot_count;
}

Topology parse_cluster(std::string_view nodes, const Reply& slots, const RedisAddress& asked) {
  constexpr std::size_t fixed_columns = 8;  // id address flags primary ping pong epoch link
  const Naming naming = naming_in(slots);
  std::map<std::string_view, Group> groups;
  std::vector<std::pair<std::string_view, Group>> replicas;  // By their primary's id.
  for (const auto line : split(nodes, '\n')) {
    const auto words = split(trimmed(line), ' ');
    if (words.size() < fixed_columns) continue;
    const auto member = parse_node(words[1], words[2], naming, asked);
    if (!member) continue;
    Group group{.name = std::string{words[0]}, .primary = *member};
    if (has_flag(words[2], "master") || has_flag(words[2], "primary")) {
      group.slots = parse_slots(std::span{words}.subspan(fixed_columns));
      group.epoch = parse_number<std::uint64_t>(words[6]).value_or(0);
      groups.emplace(words[0], std::move(group));
    } else if (has_flag(words[2], "slave") || has_flag(words[2], "replica")) {
      replicas.emplace_back(words[3], std::move(group));
    }
  }
  Topology topology{.asked = asked.endpoint};
  for (auto& [primary, alone] : replicas) {
    if (const auto found = groups.find(primary); found != groups.end()) {
      found->second.replicas.push_back(std::move(alone.primary));
    } else {
      topology.groups.push_back(std::move(alone));
    }
  }
  for (auto& [id, group] : groups) {
    sort_by_name(group.replicas);
    topology.groups.push_back(std::move(group));
  }
  std::ranges::sort(topology.groups, {}, &Group::name);
  return topology;
}

std::string_view sentinel_field(const Reply& entry, std::string_view name) {
  for (std::size_t i = 0; i + 1 < entry.elements.size(); i += 2) {
    if (entry.elements[i].text == name) return entry.elements[i + 1].text;
  }
  return {};
}

std::vector<Member> parse_sentinel_members(const Reply& members) {
  std::vector<Member> parsed;
  for (const Reply& entry : members.elements) {
    if (auto member = parse_sentinel_member(entry)) parsed.push_back(*std::move(member));
  }
  sort_by_name(parsed);
  return parsed;
}

std::optional<Group> parse_sentinel_set(const Reply& primary, const Reply& replicas) {
  const auto member = parse_sentinel_member(primary);
  if (!member || sentinel_field(primary, "name").empty()) return std::nullopt;
  Group group{
      .name = std::string{sentinel_field(primary, "name")},
      .primary = *member,
      .replicas = parse_sentinel_members(replicas),
      .epoch = parse_number<std::uint64_t>(sentinel_field(primary, "config-epoch")).value_or(0)};
  for (const Reply& entry : replicas.elements) {
    const auto replica = parse_sentinel_member(entry);
    if (replica && has_flag(sentinel_field(entry, "flags"), "promoted") &&
        sentinel_field(entry, "role-reported") == "master") {
      std::swap(group.primary, *std::ranges::find(group.replicas, *replica));
      sort_by_name(group.replicas);
      break;
    }
  }
  return group;
}

std::optional<Redirection> parse_redirection(const Reply& reply, const Endpoint& asked) {
  const auto code = reply.error_code();
  if (code != "MOVED" && code != "ASK") return std::nullopt;
  const auto words = split(reply.text, ' ');
  if (words.size() < 3) return std::nullopt;
  const auto slot = parse_number<std::uint16_t>(words[1]);
  const auto [host, port] = host_and_port(words[2]);
  const auto target = endpoint_at(host.empty() ? host_of(asked) : host, port);
  if (!slot || *slot >= slot_count || !target) return std::nullopt;
  return Redirection{.is_moved = code == "MOVED", .slot = *slot, .target = *target};
}

}  // namespace precog
