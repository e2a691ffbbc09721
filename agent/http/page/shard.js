import {charts} from './charts.js';
import {link, make, table, why} from './dom.js';
import {clock, count, cutState, duration, forecast, headline, meanings, role, roughly, source} from './words.js';

// The colour, the finding and its reason.
const outcomes = {
  open: ['blind', 'Not yet known', 'it still stands, and no fault has come'],
  right: ['ok', 'Right', 'calls sent then would have failed or been late'],
  needless: ['warn', 'Needless', 'no call would have failed or been late'],
  ordered: ['drained', 'Ordered', 'by an operator'],
  prevented: ['blind', 'Cannot be known', 'no fault came, but the cut may have prevented it'],
  unseen: ['blind', 'Cannot be known', 'this agent did not see how it would have ended'],
};

const scopes = {
  growth: 'Growth means writes that add memory; reads, pops and deletes go on.',
  connects: 'Connects means new connections; those that are open go on.',
};

function cutRow(cut, shard, agent) {
  const [colour, finding, reason] = shard.vitals || cut.outcome === 'ordered' ? outcomes[cut.outcome]
      : ['blind', 'Not known here', 'the agent that watches the shard judges it'];
  const state = cutState(cut);
  return make('tr', {},
      make('td', {class: 'figure'}, clock(agent.time - cut.ago),
          make('div', {class: 'soft'}, `${roughly(cut.ago)} ago`)),
      make('td', {class: 'figure'}, duration(cut.length), cut.standing && ' so far'),
      make('td', {}, make('span', {class: `badge ${state}`}, headline({...cut, state})),
          make('div', {class: 'soft'}, cut.forecast ? 'forecast' : state !== 'drained' && 'detected',
              cut.shadow && ', not enforced')),
      make('td', {class: 'why'}, why(cut),
          make('div', {class: 'soft'}, cut.sequel)),
      make('td', {class: `outcome ${colour}`}, make('b', {}, finding), make('div', {class: 'soft'}, reason)));
}

function cutList(shard, agent) {
  const since = `since ${clock(agent.time - agent.counting_for)}`;
  if (shard.cuts.length === 0) return make('p', {class: 'soft'}, `None ${since}.`);
  return [
    table(['Began', 'Lasted', 'Cut', 'Why', 'Was it right?'],
        shard.cuts.map(cut => cutRow(cut, shard, agent))),
    shard.cut_count > shard.cuts.length &&
        make('p', {class: 'soft'}, `The last ${shard.cuts.length} of ${count(shard.cut_count)} ${since}.`),
  ];
}

function verdict(shard) {
  const spread = shard.fault_in >= 1 && shard.fault_spread >= 1 ? ` ± ${roughly(shard.fault_spread)}` : '';
  return make('div', {class: `card verdict ${shard.state}`},
      make('p', {class: 'lead'}, make('span', {class: `badge ${shard.state}`}, headline(shard)),
          ` for ${roughly(shard.for)}`,
          shard.fault_in !== null && make('b', {}, ` · fault expected ${forecast(shard)}${spread}`)),
      make('p', {}, why(shard)),
      make('p', {class: 'soft'}, meanings[shard.state],
          Object.entries(scopes).map(([scope, text]) => shard.headline.includes(scope) && ` ${text}`)));
}

export function details({shard, agent}, name) {
  const back = make('p', {}, make('a', {href: link({shard: null})}, '← All shards'));
  if (!shard) {
    return [back, make('h1', {class: 'name'}, name), make('p', {}, 'This agent is not watching it.')];
  }
  const isRedis = !source(shard.shard);
  const facts = [role(shard), shard.cluster && `cluster ${shard.cluster}`,
                 isRedis && `deadline ${duration(shard.deadline)}`];
  return [
    back,
    make('h1', {class: 'name'}, shard.shard),
    make('p', {class: 'soft'}, facts.filter(Boolean).join(' · ')),
    verdict(shard),
    shard.vitals ? charts(shard) : make('p', {class: 'soft'}, isRedis
        ? 'This agent only relays the verdicts of this shard. Its charts are on the page of the agent that watches it.'
        : 'This source warns, and is never cut.'),
    (isRedis || shard.cuts.length > 0) && [make('h2', {}, 'Recent cuts'), cutList(shard, agent)],
  ];
}
