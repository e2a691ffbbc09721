// Enqueues BullMQ jobs and works them.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

async function double(job) {
  if (job.attemptsMade < job.data.failures) throw new Error("try again");
  const children = Object.values(await job.getChildrenValues());
  return children.reduce((sum, value) => sum + value, 2 * job.data.number);
}

const options = { connection: { url: process.env.REDIS_URL } };
const queue = new Queue("sums", options);
const events = new QueueEvents("sums", options);
const flows = new FlowProducer(options);
const workers = [new Worker("sums", double, options), new Worker("sums", double, options)];
await events.waitUntilReady();

// BullMQ finds its workers by their names in CLIENT LIST.
async function awaitWorkers(count) {
  while ((await queue.getWorkers()).length !== count) await setTimeout(10);
}
await awaitWorkers(2);

const numbers = Array.from({ length: 50 }, (_, number) => number);
const jobs = await queue.addBulk(numbers.map((number) => ({ name: "bulk", data: { number } })));
const results = await Promise.all(jobs.map((job) => job.waitUntilFinished(events)));
assert.deepEqual(results, numbers.map((number) => 2 * number));

const retried = await queue.add("retried", { number: 4, failures: 1 }, { delay: 20, attempts: 2 });
assert.equal(await retried.waitUntilFinished(events), 8);

const step = (number) => ({ name: "step", queueName: "sums", data: { number } });
const flow = await flows.add({ ...step(1), children: [step(2), step(3)] });
assert.equal(await flow.job.waitUntilFinished(events), 12);

await Promise.all(workers.map((worker) => worker.close()));
await awaitWorkers(0);
await Promise.all([queue, events, flows].map((each) => each.close()));
