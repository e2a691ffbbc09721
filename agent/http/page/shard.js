// The view of one shard: its verdict, its charts and its recent cuts.

import {charts} from './charts.js';
import {causeAndEvidence, link, make, table} from './dom.js';
import {
  count, cutState, duration, headline, role, roughly, sourceKind, stateDescriptions, timeOfDay, timeToFault,
} from './format.js';

/** @import {Agent, Cut, Shard, ShardReply} from './data.js' */

// For each outcome of a cut: the state whose colour it takes, its label and its reason.
const outcomes = {
  open: ['blind', 'Not yet known', 'it still stands, and no fault has come'],
  right: ['ok', 'Right', 'calls sent then would have failed or been late'],
  needless: ['warn', 'Needless', 'no call would have failed or been late'],
  ordered: ['drained', 'Ordered', 'by an operator'],
  prevented: ['blind', 'Cannot be known', 'no fault came, but the cut may have prevented it'],
  unseen: ['blind', 'Cannot be known', 'this agent did not see how it would have ended'],
};

const scopeDescriptions = {
  growth: 'Growth means writes that add memory; reads, pops and deletes go on.',
  connects: 'Connects means new connections; those that are open go on.',
};

/**
 * @param {Cut} cut
 * @param {Shard} shard
 * @param {Agent} agent
 */
function cutRow(cut, shard, agent) {
  const [colour, label, reason] = shard.time_series || cut.outcome === 'ordered' ? outcomes[cut.outcome]
      : ['blind', 'Not known here', 'the agent that watches the shard judges it'];
  const state = cutState(cut);
  return make('tr', {},
      make('td', {class: 'figure'}, timeOfDay(agent.time - cut.ago),
          make('div', {class: 'soft'}, `${roughly(cut.ago)} ago`)),
      make('td', {class: 'figure'}, duration(cut.length), cut.standing && ' so far'),
      make('td', {}, make('span', {class: `badge ${state}`}, headline({...cut, state})),
          make('div', {class: 'soft'}, cut.forecast ? 'forecast' : state !== 'drained' && 'detected',
              cut.shadow && ', not enforced')),
      make('td', {class: 'why'}, causeAndEvidence(cut),
          make('div', {class: 'soft'}, cut.sequel)),
      make('td', {class: `outcome ${colour}`}, make('b', {}, label), make('div', {class: 'soft'}, reason)));
}

/**
 * @param {Shard} shard
 * @param {Agent} agent
 */
function cutList(shard, agent) {
  const since = `since ${timeOfDay(agent.time - agent.counting_for)}`;
  if (shard.cuts.length === 0) return make('p', {class: 'soft'}, `None ${since}.`);
  return [
    table(['Began', 'Lasted', 'Cut', 'Why', 'Was it right?'],
        shard.cuts.map(cut => cutRow(cut, shard, agent))),
    shard.cut_count > shard.cuts.length &&
        make('p', {class: 'soft'}, `The last ${shard.cuts.length} of ${count(shard.cut_count)} ${since}.`),
  ];
}

/** @param {Shard} shard */
function verdictCard(shard) {
  const spread = (shard.fault_in ?? 0) >= 1 && shard.fault_spread >= 1 ? ` ± ${roughly(shard.fault_spread)}` : '';
  return make('div', {class: `card verdict ${shard.state}`},
      make('p', {class: 'lead'}, make('span', {class: `badge ${shard.state}`}, headline(shard)),
          ` for ${roughly(shard.for)}`,
          shard.fault_in !== null && make('b', {}, ` · fault expected ${timeToFault(shard.fault_in)}${spread}`)),
      make('p', {}, causeAndEvidence(shard)),
      make('p', {class: 'soft'}, stateDescriptions[shard.state],
          Object.entries(scopeDescriptions).map(([scope, text]) => shard.headline.includes(scope) && ` ${text}`)));
}

/**
 * @param {ShardReply} reply
 * @param {string} name
 */
export function shardDetails({shard, agent}, name) {
  const back = make('p', {}, make('a', {href: link({shard: null})}, '← All shards'));
  if (!shard) {
    return [back, make('h1', {class: 'name'}, name), make('p', {}, 'This agent is not watching it.')];
  }
  const isRedis = !sourceKind(shard.shard);
  const facts = [role(shard), shard.cluster && `cluster ${shard.cluster}`,
                 isRedis && `deadline ${duration(shard.deadline)}`];
  return [
    back,
    make('h1', {class: 'name'}, shard.shard),
    make('p', {class: 'soft'}, facts.filter(Boolean).join(' · ')),
    verdictCard(shard),
    shard.time_series ? charts(shard, shard.time_series) : make('p', {class: 'soft'}, isRedis
        ? 'This agent only relays the verdicts of this shard. Its charts are on the page of the agent that watches it.'
        : 'This source warns, and is never cut.'),
    (isRedis || shard.cuts.length > 0) && [make('h2', {}, 'Recent cuts'), cutList(shard, agent)],
  ];
}
