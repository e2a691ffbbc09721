import {link, make, show, view} from './dom.js';
import {listing, overview, situation} from './fleet.js';
import {details} from './shard.js';
import {clock, count, headline, roughly} from './words.js';

const refreshMs = 1000;
const patienceMs = 3000;

const find = document.querySelector('input');
let heardAt = null;  // When the agent last answered.
let asking = null;   // Aborts the request that is on its way.
let timer = 0;

const notice = (state, lead, text) => make('p', {class: `notice ${state}`}, make('b', {}, lead), ' ', text);

function notices({agent, shadowed, shard}) {
  return [
    !agent.live && notice('cut', 'The agent is stuck.',
        `Its event loop has not turned for ${roughly(agent.loop_silence)}, so what is below is out of date.`),
    agent.failing_alerts.map(name =>
      notice('warn', 'Alerts are not getting through', `to the ${name}. The agent's log says why.`)),
    shadowed > 0 && notice('would_cut', `Cuts are not enforced for ${count(shadowed)} of these.`,
        'An agent is in shadow mode or suspended.'),
    shard?.shadow && notice('would_cut', 'Cuts of this shard are not enforced.',
        'Its agent is in shadow mode or suspended.'),
  ];
}

function draw(data, shard) {
  const {agent} = data;
  const isFleet = shard === null;
  const summary = isFleet ? situation(data) : `${data.shard ? headline(data.shard) : 'unknown'} · ${shard}`;
  document.title = `${agent.live ? summary : 'AGENT STUCK'} · precog`;
  document.body.classList.toggle('stale', !agent.live);
  find.hidden = !isFleet;
  show('agent', `${agent.host} · ${agent.version} · ${agent.live ? 'live' : 'stuck'} at ${clock(agent.time)}`);
  show('notices', notices(data));
  show('overview', isFleet && overview(data));
  show('content', isFleet ? listing(data) : details(data, shard));
}

function drawLost() {
  document.title = 'AGENT LOST · precog';
  document.body.classList.add('stale');
  show('agent', 'not live');
  show('notices', notice('cut', 'This page has lost the agent.', heardAt === null ? 'Still trying.'
      : `What is below is from ${clock(heardAt)}, ${roughly(Date.now() / 1000 - heardAt)} ago, ` +
        'and may no longer be true. Still trying.'));
}

async function refresh() {
  clearTimeout(timer);
  asking?.abort();
  const request = asking = new AbortController();
  const giveUp = setTimeout(() => request.abort(), patienceMs);
  const shard = view().get('shard');
  try {
    const reply = await fetch(`data/${shard === null ? 'fleet' : 'shard'}?${view()}`, {signal: request.signal});
    draw(await reply.json(), shard);
    heardAt = Date.now() / 1000;
  } catch {
    if (request === asking) drawLost();
  }
  clearTimeout(giveUp);
  if (request === asking) timer = setTimeout(refresh, refreshMs);
}

function followAddress() {
  find.value = view().get('find') ?? '';
  refresh();
}

find.addEventListener('input', () => {
  history.replaceState(null, '', link({find: find.value || null}));
  refresh();
});
addEventListener('hashchange', () => {
  scrollTo(0, 0);
  followAddress();
});
// A hidden tab is refreshed seldom, and must not come back looking current.
document.addEventListener('visibilitychange', () => {
  if (document.hidden) return;
  if (Date.now() / 1000 - heardAt > patienceMs / 1000) document.body.classList.add('stale');
  refresh();
});
followAddress();
