// Turns the agent's data into the text that the page shows.

/** @import {Cut, ShardSummary, State} from './data.js' */

// Worst first.
export const stateLabels = {
  cut: 'cut',
  would_cut: 'would cut',
  blind: 'blind',
  warn: 'warning',
  drained: 'drained',
  recovered: 'recovered',
  ok: 'ok',
};

export const states = /** @type {State[]} */ (Object.keys(stateLabels));

export const stateDescriptions = {
  cut: 'Subscribed clients are told not to send these calls.',
  would_cut: 'Not enforced: traffic is unchanged.',
  blind: 'precog cannot tell how this is doing. Traffic is unchanged.',
  warn: 'Traffic is unchanged.',
  drained: 'An operator ordered this cut.',
  recovered: 'No trouble now, but there was a cut in the last ten minutes.',
  ok: 'No trouble seen or foreseen.',
};

/**
 * Keeps two significant digits, or three from 100 on.
 * @param {number} number
 */
const rounded = number => String(Number(number.toPrecision(number < 100 ? 2 : 3)));

/** @param {number} number */
export function count(number) {
  return Math.round(number).toLocaleString('en');
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${rounded(seconds * 1000)} ms`;
  if (seconds < 120) return `${rounded(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${rounded(seconds / 3600)} h` : `${rounded(seconds / 86400)} days`;
}

/**
 * For times that are refreshed each second, where fractions would only flicker.
 * @param {number} seconds
 */
export function roughly(seconds) {
  return duration(Math.max(1, Math.round(seconds)));
}

/** @param {number} number */
export function bytes(number) {
  const [size, unit] = number < 2 ** 30 ? [2 ** 20, 'MB'] : [2 ** 30, 'GB'];
  return `${Number((number / size).toPrecision(4))} ${unit}`.replace(/(\.\d\d)\d+/, '$1');
}

/**
 * In the browser's time zone, with the date unless it is today's.
 * @param {number} unixSeconds
 */
export function timeOfDay(unixSeconds) {
  const time = new Date(unixSeconds * 1000);
  const today = time.toDateString() === new Date().toDateString();
  return (today ? '' : `${time.toLocaleDateString('sv')} `) + time.toLocaleTimeString('en-GB');
}

/**
 * The kind of source that a name stands for, or an empty string for a Redis shard.
 * @param {string} name
 */
export function sourceKind(name) {
  /** @type {Record<string, string>} */
  const kinds = {queue: 'job queue', queues: 'job queues', list: 'list', postgres: 'PostgreSQL'};
  // A Redis host may have such a name too, and then only a port follows it.
  return kinds[/^(queues?|list|postgres):.*\D/.exec(name)?.[1] ?? ''] ?? '';
}

/** @param {ShardSummary} shard */
export function role(shard) {
  return sourceKind(shard.shard) || shard.role + (shard.unfit ? ' (unfit)' : '');
}

/** @param {{state: State, headline: string}} shard */
export function headline(shard) {
  return shard.state === 'warn' ? 'warning'
       : shard.state === 'recovered' ? 'recovered'
       : shard.state === 'drained' ? 'drained'
       : shard.headline.replaceAll(',', ', ');
}

/**
 * @param {Cut} cut
 * @returns {State}
 */
export function cutState(cut) {
  return cut.shadow ? 'would_cut' : cut.outcome === 'ordered' ? 'drained' : 'cut';
}

/** @param {number} seconds */
export function timeToFault(seconds) {
  return seconds < 1 ? 'any moment' : `in ${roughly(seconds)}`;
}
