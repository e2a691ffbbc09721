// Uses ioredis as an application would.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Redis } from "ioredis";

const client = new Redis(process.env.REDIS_URL);
const other = client.duplicate();

const value = randomBytes(1_000_000);
await client.set("large", value);
assert.deepEqual(await client.getBuffer("large"), value);

// Calls that are not awaited one by one share the socket, and must run in order.
const counts = Array.from({ length: 500 }, (_, index) => index + 1);
const replies = counts.flatMap(() => [client.incr("n"), client.get("n")]);
assert.deepEqual(await Promise.all(replies), counts.flatMap((n) => [n, String(n)]));

const results = await client.pipeline().set("n", 1).multi().incr("n").exec().get("n").exec();
assert.deepEqual(results.slice(-2), [[null, [2]], [null, "2"]]);
await client.watch("n");
await other.incr("n");
assert.equal(await client.multi().incr("n").exec(), null);

client.defineCommand("add", { numberOfKeys: 1, lua: "return redis.call('INCRBY', KEYS[1], 2)" });
assert.deepEqual([await client.add("n"), await client.add("n")], [5, 7]);

const job = other.brpop("jobs", 0);
await client.lpush("jobs", "one");
assert.deepEqual(await job, ["jobs", "one"]);

await other.subscribe("news");
const message = once(other, "message");
assert.equal(await client.publish("news", "hello"), 1);
assert.deepEqual(await message, ["news", "hello"]);

await Promise.all([client.quit(), other.quit()]);
