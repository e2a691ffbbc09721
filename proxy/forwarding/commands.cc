#include "proxy/forwarding/commands.h"

#include <algorithm>
#include <array>
#include <string>

#include "common/text.h"
#include "proxy/forwarding/request_framer.h"

namespace precog::proxy {
namespace {

constexpr std::string_view read_commands =
    "arcount arget argetrange argrep arinfo arlastitems arlen armget arnext arop arscan bitcount "
    "bitfield_ro bitpos dbsize digest dump exists expiretime geodist geohash geopos georadius_ro "
    "georadiusbymember_ro geosearch get getbit getrange hexists hexpiretime hget hgetall hkeys "
    "hlen hmget hpexpiretime hpttl hrandfield hscan hstrlen httl hvals keys lcs lindex llen lpos "
    "lrange memory|usage mget object pexpiretime pttl randomkey scan scard sdiff sinter sintercard "
    "sismember smembers smismember sort_ro srandmember sscan strlen substr sunion touch ttl type "
    "xinfo xlen xpending xrange xrevrange zcard zcount zdiff zinter zintercard zlexcount zmscore "
    "zrandmember zrange zrangebylex zrangebyscore zrank zrevrange zrevrangebylex zrevrangebyscore "
    "zrevrank zscan zscore zunion";

// With these are the commands that a write pause blocks although they change no key.
constexpr std::string_view write_commands =
    "ardel ardelrange arseek delex delifeq expire expireat flushall flushdb function|delete "
    "function|flush getdel getex hdel hexpire hexpireat hgetdel hgetex hpersist hpexpire "
    "hpexpireat lmove lmpop lpop lrem ltrim move persist pexpire pexpireat pfcount publish rename "
    "renamenx rpop rpoplpush script|flush smove spop spublish srem swapdb xack xackdel "
    "xautoclaim xclaim xdel xdelex xnack xtrim zmpop zpopmax zpopmin zrem zremrangebylex "
    "zremrangebyrank zremrangebyscore";

constexpr std::string_view growth_commands =
    "append arinsert armset arring arset bitfield bitop copy decr decrby "
    "geoadd georadius georadiusbymember geosearchstore getset hincrby "
    "hincrbyfloat hmset hset hsetex hsetnx incr incrby incrbyfloat increx linsert lpush lpushx "
    "lset mset msetex msetnx pfadd pfmerge psetex restore rpush rpushx sadd sdiffstore set setbit "
    "setex setnx setrange sinterstore sort sunionstore xadd xgroup xsetid zadd zdiffstore zincrby "
    "zinterstore zrangestore zunionstore";

// Current clients send MAINT_NOTIFICATIONS as they connect, and it only asks for optional pushes.
constexpr std::string_view keyless_commands =
    "acl|whoami client|maint_notifications cluster|info cluster|keyslot cluster|nodes "
    "cluster|shards cluster|slots command config|get echo function|list lastsave module|list ping "
    "pubsub role script|exists time";

// An open-addressed hash table that ignores letter case. Each request is looked up in it, and
// std::unordered_map would need a lower-case copy of the name.
class CommandIndex {
 public:
  struct Entry {
    std::string name;
    CommandClass command;
    bool has_subcommands = false;
  };

  CommandIndex() {
    using enum CommandKind;
    add(read_commands, {stateless, Scope::reads});
    add(write_commands, {stateless, Scope::writes});
    add(growth_commands, {stateless, Scope::growth});
    add(keyless_commands, {stateless});
    add("del unlink", {deletion, Scope::writes});
    add("info", {info});
    add("eval evalsha fcall", {script, Scope::writes});
    // Their errors can quote the script, as a running script's can.
    add("function|load function|restore script|load", {script, Scope::writes});
    add("eval_ro evalsha_ro fcall_ro", {script, Scope::reads});
    add("blmove blmpop blpop brpop brpoplpush bzmpop bzpopmax bzpopmin xreadgroup",
        {blocking, Scope::writes});
    add("xread", {blocking, Scope::reads});
    add("client|getname client|list function|kill function|stats script|kill", {introspection});
    add("multi", {multi, Scope::writes});
    add("watch", {watch, Scope::reads});
    add("exec", {exec});
    add("discard", {discard});
    add("unwatch", {unwatch});
    add("auth", {auth});
    add("hello", {hello});
    add("select", {select});
    add("client|setname", {set_name});
    add("client|setinfo", {set_info});
    add("reset", {reset});
    add("quit", {quit});
    add("wait waitaof", {wait});
    add("client|reply debug|protocol monitor psubscribe psync punsubscribe replconf script|debug "
        "ssubscribe subscribe sunsubscribe sync unsubscribe",
        {raw});
  }

  // An entry with no name if there is none.
  const Entry& find(std::string_view name) const { return entries_[slot_of(name)]; }

 private:
  static char lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }

  std::size_t slot_of(std::string_view name) const {
    std::size_t slot = 0;
    for (const char letter : name) slot = 31 * slot + (letter | ('a' - 'A'));
    for (;; ++slot) {
      const std::string& held = entries_[slot % slots].name;
      if (held.empty() || std::ranges::equal(name, held, {}, lower)) return slot % slots;
    }
  }

  Entry& insert(std::string_view name) {
    Entry& entry = entries_[slot_of(name)];
    entry.name = name;
    return entry;
  }

  void add(std::string_view names, CommandClass command) {
    for (const auto name : split(names, ' ')) {
      insert(name).command = command;
      if (name.contains('|')) insert(split_once(name, '|').first).has_subcommands = true;
    }
  }

  static constexpr std::size_t slots = 1024;
  std::array<Entry, slots> entries_;
};

constexpr std::size_t longest_command_name = 32;

}  // namespace

CommandClass classify(std::string_view request) {
  static const CommandIndex index;
  WordReader words{request};
  const std::string_view name = words.next().value_or("");
  if (name.size() > longest_command_name) return {};
  const auto& entry = index.find(name);
  if (!entry.has_subcommands) return entry.command;
  const auto subcommand = words.next().value_or("").substr(0, longest_command_name);
  return index.find(entry.name + '|' + std::string{subcommand}).command;
}

}  // namespace precog::proxy
