// Polls the agent, and draws the view that the URL names.

import {link, make, show, view} from './dom.js';
import {fleetHeadline, overview, shardList} from './fleet.js';
import {shardDetails} from './shard.js';
import {count, headline, roughly, timeOfDay} from './format.js';

/** @import {FleetReply, ShardReply, State} from './data.js' */

const refreshMs = 1000;
const requestTimeoutMs = 3000;

const searchBox = /** @type {HTMLInputElement} */ (document.querySelector('input'));
/**
 * When the agent last answered, in Unix seconds.
 * @type {number | null}
 */
let lastReplyAt = null;
/**
 * Aborts the request that is in flight.
 * @type {AbortController | null}
 */
let pendingRequest = null;
let refreshTimer = 0;

/**
 * @param {State} state
 * @param {string} lead
 * @param {string} text
 */
const notice = (state, lead, text) => make('p', {class: `notice ${state}`}, make('b', {}, lead), ' ', text);

/** @param {FleetReply | ShardReply} data */
function notices(data) {
  const {agent} = data;
  const shadowed = 'shadowed' in data ? data.shadowed : 0;
  return [
    !agent.live && notice('cut', 'The agent is stuck.',
        `Its event loop has not turned for ${roughly(agent.loop_silence)}, so what is below is out of date.`),
    agent.failing_alerts.map(name =>
      notice('warn', 'Alerts are not getting through', `to the ${name}. The agent's log says why.`)),
    shadowed > 0 && notice('would_cut', `Cuts are not enforced for ${count(shadowed)} of these.`,
        'An agent is in shadow mode or suspended.'),
    'shard' in data && data.shard?.shadow && notice('would_cut', 'Cuts of this shard are not enforced.',
        'Its agent is in shadow mode or suspended.'),
  ];
}

/**
 * @param {FleetReply | ShardReply} data
 * @param {string | null} shard The name in the URL, or null for the view of all shards.
 */
function draw(data, shard) {
  const {agent} = data;
  const isFleet = 'shards' in data;
  const summary = isFleet ? fleetHeadline(data) : `${data.shard ? headline(data.shard) : 'unknown'} · ${shard}`;
  document.title = `${agent.live ? summary : 'AGENT STUCK'} · precog`;
  document.body.classList.toggle('stale', !agent.live);
  searchBox.hidden = !isFleet;
  show('agent', `${agent.host} · ${agent.version} · ${agent.live ? 'live' : 'stuck'} at ${timeOfDay(agent.time)}`);
  show('notices', notices(data));
  show('overview', isFleet && overview(data));
  show('content', isFleet ? shardList(data) : shardDetails(data, shard ?? ''));
}

function drawDisconnected() {
  document.title = 'AGENT LOST · precog';
  document.body.classList.add('stale');
  show('agent', 'not live');
  show('notices', notice('cut', 'This page has lost the agent.', lastReplyAt === null ? 'Still trying.'
      : `What is below is from ${timeOfDay(lastReplyAt)}, ${roughly(Date.now() / 1000 - lastReplyAt)} ago, ` +
        'and may no longer be true. Still trying.'));
}

async function refresh() {
  clearTimeout(refreshTimer);
  pendingRequest?.abort();
  const request = pendingRequest = new AbortController();
  const timeout = setTimeout(() => request.abort(), requestTimeoutMs);
  const shard = view().get('shard');
  try {
    const reply = await fetch(`data/${shard === null ? 'fleet' : 'shard'}?${view()}`, {signal: request.signal});
    draw(await reply.json(), shard);
    lastReplyAt = Date.now() / 1000;
  } catch {
    if (request === pendingRequest) drawDisconnected();
  }
  clearTimeout(timeout);
  if (request === pendingRequest) refreshTimer = setTimeout(refresh, refreshMs);
}

function loadViewFromUrl() {
  searchBox.value = view().get('find') ?? '';
  refresh();
}

searchBox.addEventListener('input', () => {
  history.replaceState(null, '', link({find: searchBox.value || null}));
  refresh();
});
addEventListener('hashchange', () => {
  scrollTo(0, 0);
  loadViewFromUrl();
});
// Browsers seldom run a hidden tab's timers, so old data is greyed out until the next reply.
document.addEventListener('visibilitychange', () => {
  if (document.hidden) return;
  if (Date.now() / 1000 - (lastReplyAt ?? 0) > requestTimeoutMs / 1000) document.body.classList.add('stale');
  refresh();
});
loadViewFromUrl();
