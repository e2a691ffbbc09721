// The view of all shards: counts by state, a card for each cluster, and a table.

import {causeAndEvidence, link, make, table, view} from './dom.js';
import {count, headline, role, roughly, stateDescriptions, stateLabels, states, timeToFault} from './format.js';

/** @import {Cluster, Counts, FleetReply, ShardSummary, State} from './data.js' */

const cellsPerRow = 25;
const maxCells = 150;

/** @param {Counts} counts */
const total = counts => Object.values(counts).reduce((sum, each) => sum + each, 0);

/**
 * The states that some shard is in, worst first.
 * @param {Counts} counts
 */
const statesIn = counts => states.filter(state => counts[state] > 0);

/** @param {State} state */
const isTrouble = state => state !== 'ok' && state !== 'recovered';

/**
 * A link that sets a filter, or clears it if it is set.
 * @param {string} name
 * @param {string} value
 */
const toggleLink = (name, value) => link({[name]: view().get(name) === value ? null : value});

/**
 * @param {string} name
 * @param {string} value
 */
const chosenClass = (name, value) => view().get(name) === value ? 'chosen' : '';

/** @param {FleetReply} fleet */
export function fleetHeadline({counts}) {
  const troubles = statesIn(counts).filter(isTrouble);
  if (troubles.length > 0) {
    return troubles.map(state => `${count(counts[state])} ${stateLabels[state]}`).join(', ');
  }
  if (total(counts) === 0) return 'No shard is known yet';
  return counts.recovered > 0 ? `All ok now; ${count(counts.recovered)} recovered lately` : 'All ok';
}

/**
 * Draws one cell for each shard, or in a large cluster for several. Counts are rounded up, so that
 * a single shard in trouble still shows.
 * @param {Counts} counts
 */
function cells(counts) {
  const scale = Math.min(1, maxCells / total(counts));
  let cell = 0;
  const paths = statesIn(counts).map(state => {
    let outline = '';
    const end = cell + Math.ceil(counts[state] * scale);
    for (; cell < (state === 'ok' ? Math.min(end, maxCells) : end); ++cell) {
      outline += `M${cell % cellsPerRow * 5} ${Math.floor(cell / cellsPerRow) * 5}h4v4h-4z`;
    }
    return make('path', {class: state, d: outline});
  });
  return make('svg', {viewBox: `0 0 ${cellsPerRow * 5} ${Math.ceil(cell / cellsPerRow) * 5}`}, paths);
}

/** @param {Cluster} cluster */
function clusterCard({name, counts}) {
  const worst = statesIn(counts)[0];
  const title = statesIn(counts).map(state => `${count(counts[state])} ${stateLabels[state]}`).join(', ');
  return make('a', {class: `card ${worst} ${isTrouble(worst) ? 'troubled' : ''} ${chosenClass('cluster', name)}`,
                    href: toggleLink('cluster', name), title: `${name || 'no cluster'}: ${title}`},
      make('div', {}, make('span', {}, name || 'no cluster'),
          isTrouble(worst) && make('b', {}, `${count(counts[worst])} ${worst.replace('_', ' ')}`)),
      cells(counts));
}

/** @param {FleetReply} fleet */
export function overview(fleet) {
  const {counts, clusters} = fleet;
  /** @param {State} state */
  const isShown = state => counts[state] > 0 || (state !== 'would_cut' && state !== 'drained');
  const hidden = fleet.cluster_count - clusters.length;
  return [
    make('h1', {}, fleetHeadline(fleet)),
    make('div', {class: 'counts'}, states.filter(isShown).map(state =>
      make('a', {class: `card ${state} ${counts[state] ? '' : 'none'} ${chosenClass('state', state)}`,
                 href: toggleLink('state', state), title: stateDescriptions[state]},
          make('span', {class: `key ${state}`}), make('b', {}, count(counts[state])),
          ` ${stateLabels[state]}`))),
    clusters.length > 1 && make('div', {class: 'clusters'}, clusters.map(clusterCard)),
    hidden > 0 && make('p', {class: 'soft'}, `and ${count(hidden)} more clusters, none worse`),
  ];
}

/**
 * @param {ShardSummary} shard
 * @param {boolean} withCluster
 */
function shardRow(shard, withCluster) {
  const lastCut = shard.last_cut !== null &&
      `${shard.last_cut === 0 ? 'now' : `${roughly(shard.last_cut)} ago`}${shard.last_cut_enforced ? '' : ', not enforced'}`;
  const reason = causeAndEvidence(shard) ||
      shard.state === 'recovered' && make('span', {class: 'soft'}, `after ${shard.last_cause}`);
  return make('tr', {},
      make('td', {}, make('span', {class: `badge ${shard.state}`}, headline(shard))),
      make('td', {}, make('a', {class: 'name', href: link({shard: shard.shard, offset: view().get('offset')})},
          shard.shard)),
      withCluster && make('td', {}, make('span', {class: 'name'}, shard.cluster)),
      make('td', {class: 'figure soft'}, role(shard)),
      make('td', {class: 'figure'}, roughly(shard.for)),
      make('td', {class: 'figure'}, shard.fault_in !== null && make('b', {}, timeToFault(shard.fault_in))),
      make('td', {class: 'why'}, reason),
      make('td', {class: 'figure'}, lastCut));
}

/** @param {FleetReply} fleet */
export function shardList(fleet) {
  const {shards, offset, matching} = fleet;
  const end = offset + shards.length;
  const filtered = matching < total(fleet.counts);
  const withCluster = fleet.clusters.some(each => each.name);
  const range = shards.length < matching ? `${count(offset + 1)}–${count(end)} of ` : '';
  return [
    make('p', {class: 'soft pages'},
        `${range}${count(matching)} ${filtered ? 'matching' : 'watched'}, worst first`,
        offset > 0 && make('a', {href: link({offset: Math.max(0, offset - fleet.page_size)})}, 'previous'),
        end < matching && make('a', {href: link({offset: end})}, 'next'),
        filtered && make('a', {href: '#'}, 'show all')),
    shards.length > 0 && table(
        ['State', 'Shard', withCluster && 'Cluster', 'Role', 'For', 'Fault', 'Why', 'Last cut']
            .filter(Boolean),
        shards.map(shard => shardRow(shard, withCluster))),
  ];
}
