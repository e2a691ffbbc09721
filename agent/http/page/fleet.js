import {link, make, table, view, why} from './dom.js';
import {count, forecast, headline, meanings, role, roughly, states} from './words.js';

const cellsPerRow = 25;
const mostCells = 150;

const total = counts => Object.values(counts).reduce((sum, each) => sum + each, 0);
const present = counts => Object.keys(states).filter(state => counts[state] > 0);
const isTrouble = state => state !== 'ok' && state !== 'recovered';
const toggled = (name, value) => link({[name]: view().get(name) === value ? null : value});
const chosen = (name, value) => view().get(name) === value ? 'chosen' : '';

export function situation({counts}) {
  const troubles = present(counts).filter(isTrouble);
  if (troubles.length > 0) {
    return troubles.map(state => `${count(counts[state])} ${states[state]}`).join(', ');
  }
  if (total(counts) === 0) return 'No shard is known yet';
  return counts.recovered > 0 ? `All ok now; ${count(counts.recovered)} recovered lately` : 'All ok';
}

// One cell for each shard, or in a large cluster for several. No trouble is rounded away.
function cells(counts) {
  const scale = Math.min(1, mostCells / total(counts));
  let cell = 0;
  const paths = present(counts).map(state => {
    let outline = '';
    const end = cell + Math.ceil(counts[state] * scale);
    for (; cell < (state === 'ok' ? Math.min(end, mostCells) : end); ++cell) {
      outline += `M${cell % cellsPerRow * 5} ${Math.floor(cell / cellsPerRow) * 5}h4v4h-4z`;
    }
    return make('path', {class: state, d: outline});
  });
  return make('svg', {viewBox: `0 0 ${cellsPerRow * 5} ${Math.ceil(cell / cellsPerRow) * 5}`}, paths);
}

function cluster({name, counts}) {
  const worst = present(counts)[0];
  const title = present(counts).map(state => `${count(counts[state])} ${states[state]}`).join(', ');
  return make('a', {class: `card ${worst} ${isTrouble(worst) ? 'troubled' : ''} ${chosen('cluster', name)}`,
                    href: toggled('cluster', name), title: `${name || 'no cluster'}: ${title}`},
      make('div', {}, make('span', {}, name || 'no cluster'),
          isTrouble(worst) && make('b', {}, `${count(counts[worst])} ${worst.replace('_', ' ')}`)),
      cells(counts));
}

export function overview(fleet) {
  const {counts, clusters} = fleet;
  const usual = state => counts[state] > 0 || (state !== 'would_cut' && state !== 'drained');
  const hidden = fleet.cluster_count - clusters.length;
  return [
    make('h1', {}, situation(fleet)),
    make('div', {class: 'counts'}, Object.keys(states).filter(usual).map(state =>
      make('a', {class: `card ${state} ${counts[state] ? '' : 'none'} ${chosen('state', state)}`,
                 href: toggled('state', state), title: meanings[state]},
          make('span', {class: `key ${state}`}), make('b', {}, count(counts[state])),
          ` ${states[state]}`))),
    clusters.length > 1 && make('div', {class: 'clusters'}, clusters.map(cluster)),
    hidden > 0 && make('p', {class: 'soft'}, `and ${count(hidden)} more clusters, none worse`),
  ];
}

function row(shard, withCluster) {
  const lastCut = shard.last_cut !== null &&
      `${shard.last_cut === 0 ? 'now' : `${roughly(shard.last_cut)} ago`}${shard.last_cut_enforced ? '' : ', not enforced'}`;
  const reason = why(shard) ||
      shard.state === 'recovered' && make('span', {class: 'soft'}, `after ${shard.last_cause}`);
  return make('tr', {},
      make('td', {}, make('span', {class: `badge ${shard.state}`}, headline(shard))),
      make('td', {}, make('a', {class: 'name', href: link({shard: shard.shard, offset: view().get('offset')})},
          shard.shard)),
      withCluster && make('td', {}, make('span', {class: 'name'}, shard.cluster)),
      make('td', {class: 'figure soft'}, role(shard)),
      make('td', {class: 'figure'}, roughly(shard.for)),
      make('td', {class: 'figure'}, shard.fault_in !== null && make('b', {}, forecast(shard))),
      make('td', {class: 'why'}, reason),
      make('td', {class: 'figure'}, lastCut));
}

export function listing(fleet) {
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
        shards.map(shard => row(shard, withCluster))),
  ];
}
