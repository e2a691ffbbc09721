// Uses node-redis as an application would, and with its client-side cache.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { BasicClientSideCache, WatchError, createClient } from "redis";

const url = process.env.REDIS_URL;
const client = await createClient({ url }).connect();
const other = await client.duplicate().connect();

assert.deepEqual(await client.multi().set("n", 1).incr("n").execAsPipeline(), ["OK", 2]);
assert.deepEqual(await client.multi().incr("n").get("n").exec(), [3, "3"]);
await client.watch("n");
await other.incr("n");
await assert.rejects(client.multi().incr("n").exec(), WatchError);
assert.equal(await client.eval("return redis.call('GET', KEYS[1])", { keys: ["n"] }), "4");

await client.hSet("user", { name: "ada" });
assert.deepEqual({ ...(await client.hGetAll("user")) }, { name: "ada" });

const job = other.brPop("jobs", 0);
await client.lPush("jobs", "one");
assert.deepEqual(await job, { key: "jobs", element: "one" });

// In RESP3 a subscriber may go on sending commands.
const message = Promise.withResolvers();
await other.subscribe("news", message.resolve);
assert.equal(await other.publish("news", "hello"), 1);
assert.equal(await message.promise, "hello");

const cache = new BasicClientSideCache();
const caching = await createClient({ url, clientSideCache: cache }).connect();
assert.deepEqual([await caching.get("n"), await caching.get("n")], ["4", "4"]);
assert.equal(cache.stats().hitCount, 1);
await client.set("n", "changed");
while ((await caching.get("n")) !== "changed") await setTimeout(10);

await Promise.all([client, other, caching].map((each) => each.close()));
